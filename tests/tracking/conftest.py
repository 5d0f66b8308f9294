"""A study that logs from this process, and the three kinds of tracker."""

import glob
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import pytest

from gaitray.analysis import analyse
from gaitray.results.collect import collect
from gaitray.results.folder import OutputFolder
from gaitray.results.progress import Progress
from gaitray.results.tables import write_optional
from gaitray.tracking.client import connect
from gaitray.tracking.final import sync
from gaitray.tracking.live import LiveRuns
from gaitray.tracking.local import local_uri
from gaitray.tracking.sync import open_tracker
from gaitray.tracking.ui import answers
from gaitray.uris import with_credentials
from tests.helpers import PLUGIN, Command, free_port, planned, wait_for, write_study

PASSWORD = "s3cret/of@ann%41"  # people leave it unescaped, but for the percent sign


class Study:
    """Does what `run` does, a step at a time and without Ray or the report."""

    def __init__(self, home, uri=None):
        self.home, self.uri, self.name = home, uri, uuid.uuid4().hex
        self.folder = OutputFolder(home / "out")

    def plan(self, **changes):
        usual = {"name": self.name, "include": PLUGIN, "validation": {"folds": 3, "repeats": 2}}
        plan, self.progress = planned(write_study(self.home, **usual | changes), self.folder.path)
        with self.folder.claimed():
            self.folder.adopt(self.progress.index, named=True)
        self.jobs = [plan.jobs[key] for key in self.progress.missing]
        self._runner = plan.job_runner(self.progress.store)
        return self

    def begin(self):
        self.live, self.tracker = LiveRuns(self.progress), self.open()
        self.live.begin(self.tracker)
        return self.work(0)

    def work(self, count=None):
        jobs = self.jobs[:count]
        del self.jobs[:count]
        for job in jobs:
            self._runner.run(job)
            self.live.done(job.key)
        self.live.write(self.tracker)
        return self

    def publish(self):
        index = self.progress.index
        self.results = collect(Progress(index, self.progress.store), self.folder.path)
        for name, table in analyse(self.results).tables().items():
            (self.folder.path / name).unlink(missing_ok=True)
            write_optional(self.folder.path, name, table)
        sync(self.open(), self.folder, "stamp", "The findings.", anew=True)
        return self

    def run(self, **changes):
        return self.plan(**changes).begin().work().publish()

    def open(self):
        return open_tracker(self.folder.path, self.uri, self.name, self.folder.identity)

    @property
    def client(self):
        return connect(self.uri or local_uri(self.folder.path / "mlflow.db"))

    def runs(self, kind="cell"):
        """Returns the runs by name, of which none may be there twice."""
        experiment = self.client.get_experiment_by_name(self.name).experiment_id
        runs = self.client.search_runs([experiment], f"tags.kind = '{kind}'")
        named = {run.info.run_name: run for run in runs}
        assert len(named) == len(runs)
        return named


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A server with passwords. Returns the URIs of its admin, and of ann, who may only edit."""
    home, port = tmp_path_factory.mktemp("server"), free_port()
    (home / "auth.ini").write_text(
        "[mlflow]\ndefault_permission = EDIT\ndatabase_uri = sqlite:///users.db\n"
        "admin_username = admin\nadmin_password = the-admins-own\nauth_cache_ttl_seconds = 600\n"
    )
    open_tracker(home, None, "first", "nobody")  # much quicker than the server's own migrations
    process = Command(
        *("server", "--backend-store-uri", "sqlite:///mlflow.db", "--app-name", "basic-auth"),
        *("--host", "127.0.0.1", "--port", port, "--workers", 1),
        program=["sh", "-c", 'exec "$@" >server.log 2>&1', "sh", sys.executable, "-m", "mlflow"],
        cwd=home,
        MLFLOW_AUTH_CONFIG_PATH="auth.ini",
        MLFLOW_FLASK_SERVER_SECRET_KEY="for-this-test",
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        MLFLOW_MODEL_CATALOG_URI="",
    )
    try:
        wait_for(lambda: answers(port) or process.process.poll())
        assert answers(port), (home / "server.log").read_text()
        import requests

        address = f"http://127.0.0.1:{port}"
        ann, admin = {"username": "ann", "password": PASSWORD}, ("admin", "the-admins-own")
        requests.post(f"{address}/api/2.0/mlflow/users/create", json=ann, auth=admin)
        typed = f"http://ann:{PASSWORD.replace('%', '%25')}@127.0.0.1:{port}"
        yield with_credentials(address, *admin), typed
    finally:
        process.end()


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL server of our own, on loopback. Returns a URI with its password."""
    pytest.importorskip("psycopg2")
    found = [shutil.which("initdb"), *sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))]  # noqa: PTH207
    if not any(found):
        pytest.skip("PostgreSQL is not installed")
    programs, port = Path(next(filter(None, found))).resolve().parent, free_port()
    user = None if os.geteuid() else "nobody"  # it refuses to run as root
    with tempfile.TemporaryDirectory() as home:
        Path(home, "password").write_text(PASSWORD)
        if user:
            shutil.chown(home, user)
        where = {"user": user, "cwd": home, "stdout": subprocess.DEVNULL}
        create = ["-D", "data", "-U", "ann", "--pwfile", "password", "-A", "md5", "--no-sync"]
        subprocess.run([programs / "initdb", *create], check=True, **where)
        start = ["-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        start += ["-c", "log_min_messages=panic"]
        with subprocess.Popen([programs / "postgres", *start], **where) as process:
            try:
                ask = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
                wait_for(lambda: subprocess.run(ask).returncode == 0)
                address = f"postgresql+psycopg2://127.0.0.1:{port}/postgres"
                yield with_credentials(address, "ann", PASSWORD)
            finally:
                process.send_signal(2)


@pytest.fixture(params=["sqlite", "postgres", "server"])
def anywhere(request, tmp_path):
    """The study, on each kind of tracker. On the server it has no right to delete."""
    if request.param == "sqlite":
        return Study(tmp_path)
    if request.param == "postgres":
        return Study(tmp_path, request.getfixturevalue("postgres"))
    admin, ann = request.getfixturevalue("server")
    study = Study(tmp_path, ann)
    connect(admin).create_experiment(study.name)
    return study
