"""`gaitray ui`: MLflow's server for a folder's own database, on loopback only."""

import getpass
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from gaitray.errors import InputError
from gaitray.results.folder import OutputFolder
from gaitray.tracking import local
from gaitray.tracking.client import QUIET
from gaitray.tracking.run import FOLDER
from gaitray.tracking.views import VIEWS, link, view_tags
from gaitray.uris import without_password

_HOST = "127.0.0.1"
_OFFLINE = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_MODEL_CATALOG_URI": ""}


def serve(path: Path, port: int) -> None:
    """Runs the UI until it is interrupted, and prints its links once it answers."""
    folder = OutputFolder(path)
    _require_free(port)
    experiment = _experiment(folder)
    local.follow_move(path)
    local.stop_abandoned_runs(path)
    _add_views(folder, experiment)
    command = [sys.executable, "-m", "mlflow", "server"]
    command += ["--backend-store-uri", local.local_uri(path / local.DATABASE)]
    command += ["--host", _HOST, "--port", str(port), "--workers", "1"]
    command += ["--uvicorn-opts", "--no-access-log"]
    command += ["--no-serve-artifacts", "--default-artifact-root", local.artifact_root(path)]
    print("Starting MLflow...", file=sys.stderr, flush=True)
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
            signal.signal(stop, signal.default_int_handler)
    with tempfile.TemporaryFile("w+") as log, suppress(KeyboardInterrupt):
        server = subprocess.Popen(
            command, env=os.environ | QUIET | _OFFLINE, stdout=log, stderr=log
        )
        try:
            while server.poll() is None and not answers(port):
                time.sleep(0.2)
            if server.poll() is None:
                print(_directions(experiment, port), flush=True)
            server.wait()
        finally:
            server.terminate()
            server.wait()
        log.seek(0)
        sys.exit(f"MLflow's server stopped. It said:\n{log.read()[-2000:]}")


def _directions(experiment: str, port: int) -> str:
    links = [f"  {view:<9}http://{_HOST}:{port}/{link(experiment, view)}" for view in VIEWS]
    tunnel = f"ssh -N -L {port}:{_HOST}:{port} {getpass.getuser()}@{socket.gethostname()}"
    return "\n".join(
        [
            "MLflow is ready. Ctrl-C stops it.",
            *links,
            "From another computer, open the same links after starting this there:",
            f"  {tunnel}",
            "If this machine is behind a cluster's login node, add -J LOGIN_NODE.",
        ]
    )


def _require_free(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        raise InputError(
            f"Cannot use port {port}: {os.strerror(error.errno or 0)}. If another `gaitray ui` or "
            f"program has it, stop that, or choose another port, as with --port {port % 65535 + 1}."
        ) from None


def _experiment(folder: OutputFolder) -> str:
    """Finds the study's experiment, waiting for a sweep that has only just begun."""
    elsewhere = ""
    if uri := folder.has_plan() and folder.index().tracking_uri:
        elsewhere = f"{folder.path} was last run with --tracking-uri {without_password(uri)}"
    latest = f"""select experiment_id from runs join tags using (run_uuid) where key = '{FOLDER}'
        order by lifecycle_stage, start_time desc"""
    while True:
        with suppress(sqlite3.Error), local.opened(folder.path) as db:
            if found := db.execute(latest).fetchone():
                if elsewhere:
                    print(f"{elsewhere}, which may hold newer runs than these.", file=sys.stderr)
                return str(found[0])
        if elsewhere:
            raise InputError(
                f"{elsewhere}: open that tracker's UI, or run the study again without that option, "
                "which repeats no finished job."
            )
        if not (folder.has_plan() and local.is_sweeping(folder.path)):
            raise InputError(
                f"{folder.path} has no runs in {local.DATABASE}: give the --out folder of "
                "`gaitray run`, where `gaitray report` writes them anew."
            )


def _add_views(folder: OutputFolder, experiment: str) -> None:
    """Format 1 had no saved views."""
    with local.opened(folder.path) as db:
        held = "select key, value from experiment_tags where experiment_id = ?"
        tags = dict(db.execute(held, [experiment]))
        if folder.has_plan() and not any("gaitray-" in name for name in tags):
            added = [(*tag, experiment) for tag in view_tags(folder.index().record, tags).items()]
            columns = "experiment_tags (key, value, experiment_id)"
            db.executemany(f"insert or ignore into {columns} values (?, ?, ?)", added)


def answers(port: int) -> bool:
    """Whether an MLflow server is ready on this port."""
    with suppress(OSError, HTTPException), closing(HTTPConnection(_HOST, port, timeout=5)) as asked:
        asked.request("GET", "/health")
        return asked.getresponse().status == 200
    return False
