"""A study's results, from nothing but its tracker."""

import atexit
import shutil
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from gaitray.errors import InputError, unknown
from gaitray.results.tables import Results
from gaitray.tracking.client import connect, paged, patiently
from gaitray.tracking.run import HOLDS
from gaitray.uris import check_tracking_uri, without_password


def fetch(uri: str, study: str | None) -> Results:
    """The latest results logged under that name, which is needless if there is just one."""
    check_tracking_uri(uri)
    where = without_password(uri)
    if uri.startswith("sqlite:///") and not Path(unquote(uri.removeprefix("sqlite:///"))).is_file():
        raise InputError(f"There is no database at {where}.")  # MLflow would create it
    client = connect(uri)
    from mlflow.exceptions import MlflowException

    try:
        names = {found.experiment_id: found.name for found in paged(client.search_experiments)}
        whole = f"tags.kind = 'study' and tags.`{HOLDS}` != '' and status != 'RUNNING'"
        found = sorted(paged(client.search_runs, list(names), whole), key=_end)
    except MlflowException as error:
        raise InputError(
            f"Cannot read the MLflow tracker at {where}: {error.error_code}"
        ) from error
    runs = {names[run.info.experiment_id]: run.info.run_id for run in found}
    if not runs:
        raise InputError(
            f"{where} holds no study's results: `gaitray run --tracking-uri` logs them as it ends."
        )
    if study is None and len(runs) > 1:
        raise InputError(
            f"{where} holds {len(runs)} studies: pass `study=`, one of {sorted(runs)}."
        )
    if study is not None and study not in runs:
        raise InputError(f"{where}: {unknown('study', study, runs)}")
    folder = tempfile.mkdtemp(prefix="gaitray-results-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    run = runs[study or next(iter(runs))]
    for file in patiently(client.list_artifacts, run):
        if not file.is_dir:
            patiently(client.download_artifacts, run, file.path, folder)
    return Results(Path(folder))


def _end(run: Any) -> int:
    return run.info.end_time or 0
