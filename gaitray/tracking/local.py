"""The SQLite tracker of an output folder. Importing MLflow takes seconds, so this does without."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote, urlencode

from gaitray.errors import InputError
from gaitray.tracking.client import QUIET

DATABASE = "mlflow.db"


def local_uri(database: Path) -> str:
    return f"sqlite:///{quote(str(database))}"


def artifact_root(folder: Path) -> str:
    return (folder / "mlflow-artifacts").as_uri()


def is_current(folder: Path, stamp: str) -> bool:
    """Whether the study run, which is logged last, is of these results and no run was deleted."""
    query = """
        select 1 from runs join tags using (run_uuid)
        where lifecycle_stage = 'active' and status = 'FINISHED' and instr(artifact_uri, ?) = 1
        and key = 'gaitray.holds' and value = ? || '/' || (
            select count(*) from runs join tags using (run_uuid)
            where lifecycle_stage = 'active' and key = 'gaitray.folder'
        )"""
    try:
        with closing(sqlite3.connect(f"{(folder / DATABASE).as_uri()}?mode=ro", uri=True)) as db:
            return bool(db.execute(query, (artifact_root(folder), stamp)).fetchone())
    except sqlite3.Error:
        return False


def follow_move(folder: Path) -> None:
    """MLflow keeps absolute paths, and has no call that changes them."""
    with closing(sqlite3.connect(folder / DATABASE)) as db, db:
        ours = "select artifact_location from experiments where artifact_location like ?"
        for (old,) in db.execute(ours, ("file:%/mlflow-artifacts",)).fetchall():
            for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                moved = f"update {table} set {column} = replace({column}, ?, ?)"
                db.execute(moved, (old, artifact_root(folder)))


def serve(folder: Path, port: int) -> NoReturn:
    """Becomes the MLflow UI, on loopback only."""
    if not (folder / DATABASE).exists():
        raise InputError(
            f"{folder} has no {DATABASE}: `gaitray report` writes it, unless the study was run "
            "with --tracking-uri, in which case open that server."
        )
    follow_move(folder)
    print(f"Starting MLflow; Ctrl-C stops it. The cells are at\n{_link(folder, port)}", flush=True)
    command = [sys.executable, "-m", "mlflow", "server"]
    command += ["--backend-store-uri", local_uri(folder / DATABASE)]
    command += ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command += ["--uvicorn-opts", "--no-access-log"]
    command += ["--no-serve-artifacts", "--default-artifact-root", artifact_root(folder)]
    offline = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_MODEL_CATALOG_URI": ""}
    os.execve(sys.executable, command, os.environ | QUIET | offline)


def _link(folder: Path, port: int) -> str:
    """Left to itself the UI opens a layout for language models, with no runs in sight."""
    latest = "select experiment_id from runs order by start_time desc"
    with closing(sqlite3.connect(folder / DATABASE)) as db:
        [experiment] = db.execute(latest).fetchone() or [0]
    view = urlencode({"workflowType": "machine_learning", "searchFilter": "tags.kind='cell'"})
    return f"http://127.0.0.1:{port}/#/experiments/{experiment}/runs?{view}"
