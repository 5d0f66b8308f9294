"""A study's results, from nothing but its tracker."""

import atexit
import shutil
import tempfile
from pathlib import Path
from urllib.parse import unquote

from gaitray.errors import InputError, unknown
from gaitray.results.tables import Results
from gaitray.tracking.client import connect, paged
from gaitray.uris import without_password


def fetch(uri: str, study: str | None) -> Results:
    """The latest results logged under that name, which is needless if there is just one."""
    where = without_password(uri)
    if uri.startswith("sqlite:///") and not Path(unquote(uri.removeprefix("sqlite:///"))).is_file():
        raise InputError(f"There is no database at {where}.")  # MLflow would create it
    client = connect(uri)
    from mlflow.exceptions import MlflowException

    try:
        names = {found.experiment_id: found.name for found in paged(client.search_experiments)}
        finished = "tags.kind = 'study' and status = 'FINISHED'"
        newest_first = list(paged(client.search_runs, list(names), finished))
    except MlflowException as error:
        raise InputError(
            f"Cannot read the MLflow tracker at {where}: {error.error_code}"
        ) from error
    runs = {names[run.info.experiment_id]: run.info.run_id for run in reversed(newest_first)}
    if not runs:
        raise InputError(f"{where} holds no study: `gaitray run --tracking-uri` logs one.")
    if study is None and len(runs) > 1:
        raise InputError(
            f"{where} holds {len(runs)} studies: pass `study=`, one of {sorted(runs)}."
        )
    if study is not None and study not in runs:
        raise InputError(f"{where}: {unknown('study', study, runs)}")
    folder = tempfile.mkdtemp(prefix="gaitray-results-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    client.download_artifacts(runs[study or next(iter(runs))], "", folder)
    return Results(Path(folder))
