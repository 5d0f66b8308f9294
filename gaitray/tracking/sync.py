"""Brings a tracker in line with a study's results, whatever state it was left in."""

import sqlite3
import time
import uuid
from contextlib import closing
from pathlib import Path
from typing import Any

from gaitray.errors import UnfinishedError
from gaitray.files import atomic
from gaitray.results.folder import OutputFolder
from gaitray.results.tables import Results
from gaitray.tracking import local
from gaitray.tracking.client import connect, paged
from gaitray.tracking.runs import Run, runs_of
from gaitray.uris import without_password


def sync(results: Results, uri: str | None, owner: str, stamp: str) -> None:
    """`owner` marks this folder's runs: no others are touched. `stamp` names the results."""
    wanted = runs_of(results, stamp)
    try:
        client = open_tracker(results.folder, uri)
        experiment = _experiment(client, results, is_local=uri is None)
        pending = {run.digest: run for run in wanted}
        for found in list(
            paged(client.search_runs, [experiment], f"tags.`gaitray.folder`='{owner}'")
        ):
            run = pending.get(found.data.tags.get("gaitray.digest"))
            if run and found.info.status == run.status:  # the status is set last
                del pending[run.digest]
            else:
                client.delete_run(found.info.run_id)
        for run in pending.values():
            _log(client, experiment, run, owner, results.folder)
    except Exception as error:
        where = without_password(uri or str(results.folder / local.DATABASE))
        cause = str(error).replace(uri or where, where).strip().splitlines() or [repr(error)]
        raise UnfinishedError(
            f"The results are safe in {results.folder}, but MLflow at {where} could not be "
            f"brought up to date: {cause[0][:200]}"
        ) from error


def open_tracker(folder: Path, uri: str | None) -> Any:
    """A client of `uri`, or else of the folder's database, which is made if it is missing."""
    database = folder / local.DATABASE
    if uri is None and not database.exists():
        _create(database)
    return connect(uri or local.local_uri(database))


def _create(database: Path) -> None:
    """Made in memory: MLflow's migrations sync the disk a thousand times, and are not atomic."""
    memory = f"file:{uuid.uuid4().hex}?mode=memory&cache=shared"
    with closing(sqlite3.connect(memory, uri=True)) as made, atomic(database) as scratch:
        connect(f"sqlite:///{memory}&uri=true").search_experiments()
        made.execute("vacuum into ?", [str(scratch)])


def _experiment(client: Any, results: Results, is_local: bool) -> str:
    found = client.get_experiment_by_name(results.record.name)
    if found is None:
        root = local.artifact_root(results.folder) if is_local else None
        return client.create_experiment(results.record.name, root)
    if found.lifecycle_stage != "active":  # a deleted experiment still blocks its name
        client.restore_experiment(found.experiment_id)
    if is_local:
        local.follow_move(results.folder)
    return found.experiment_id


def _log(client: Any, experiment: str, run: Run, owner: str, folder: Path) -> None:
    from mlflow.entities import Metric, Param

    tags = run.tags | {"gaitray.folder": owner, "gaitray.digest": run.digest}
    run_id = client.create_run(experiment, tags=tags, run_name=run.name[:250]).info.run_id
    now = int(1000 * time.time())
    client.log_batch(
        run_id,
        [Metric(name, value, now, step) for name, value, step in run.metrics],
        [Param(name, value) for name, value in run.params.items()],
    )
    for file in OutputFolder(folder).shareable() if run.tags["kind"] == "study" else ():
        client.log_artifact(run_id, str(file))
    client.set_terminated(run_id, run.status)
