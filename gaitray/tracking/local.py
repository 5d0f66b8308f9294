"""The SQLite tracker of an output folder. Importing MLflow takes seconds, so this does without."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout

from gaitray.files import PRIVATE
from gaitray.tracking.run import FOLDER, HOLDS

DATABASE, ARTIFACTS = "mlflow.db", "mlflow-artifacts"
FORMAT = 2  # of the runs. Those of format 1 are adopted
_OURS = f"select run_uuid from tags where key = '{FOLDER}'"


def local_uri(database: Path) -> str:
    return f"sqlite:///{quote(str(database))}"


def artifact_root(folder: Path) -> str:
    return (folder / ARTIFACTS).as_uri()


def holding(stamp: str, runs: object) -> str:
    """Returns the text by which the study's run says what the tracker holds."""
    return f"{FORMAT}/{stamp}/{runs}"


@contextmanager
def opened(folder: Path, mode: str = "rw") -> Iterator[sqlite3.Connection]:
    """Opens the folder's database for one transaction. It is never created."""
    address = f"{(folder.resolve() / DATABASE).as_uri()}?mode={mode}"
    with closing(sqlite3.connect(address, uri=True, timeout=30)) as db, db:
        yield db


def is_current(folder: Path, stamp: str) -> bool:
    """Whether the study's run, which is noted last, is of these results and no run was deleted."""
    query = f"""
        select 1 from runs join tags using (run_uuid)
        where lifecycle_stage = 'active' and instr(artifact_uri, ?) = 1
        and key = '{HOLDS}' and value = ? || (
            select count(*) from runs where lifecycle_stage = 'active' and run_uuid in ({_OURS})
        )"""
    with suppress(sqlite3.Error), opened(folder, "ro") as db:
        return bool(db.execute(query, (artifact_root(folder), holding(stamp, ""))).fetchone())
    return False


def sweep_lock(folder: Path) -> FileLock:
    """The driver holds it during a sweep. Without it, no run of the folder is really RUNNING."""
    return FileLock(folder / PRIVATE / "sweep.lock")


def is_sweeping(folder: Path) -> bool:
    with suppress(Timeout), sweep_lock(folder).acquire(timeout=0.5):
        return False
    return True


def stop_abandoned_runs(folder: Path) -> None:
    """Marks what a killed sweep left RUNNING as KILLED. A read-only folder stays as it is."""
    abandoned = f"status = 'RUNNING' and run_uuid in ({_OURS})"
    with suppress(sqlite3.Error, OSError), opened(folder) as db:  # a Timeout is an OSError
        if db.execute(f"select 1 from runs where {abandoned}").fetchone():
            with sweep_lock(folder).acquire(blocking=False):
                stop = f"update runs set status = 'KILLED', end_time = ? where {abandoned}"
                db.execute(stop, [int(1000 * time.time())])
                db.commit()


def follow_move(folder: Path) -> None:
    """MLflow keeps absolute paths, and has no call that changes them."""
    ours = "select artifact_location from experiments where artifact_location like ?"
    with opened(folder) as db:
        found = db.execute(ours, (f"file:%/{ARTIFACTS}",)).fetchall()
        for old in {old for (old,) in found} - {artifact_root(folder)}:
            for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                moved = f"update {table} set {column} = replace({column}, ?, ?)"
                db.execute(moved, (old, artifact_root(folder)))
