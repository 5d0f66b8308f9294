"""The Python interface."""

from pathlib import Path
from typing import TYPE_CHECKING

from gaitray.publisher import current_results
from gaitray.study.results import Results

if TYPE_CHECKING:
    from gaitray.study.deployment import Predicted


def run(
    study: str | Path,
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    gpus: int | None = None,
    address: str | None = None,
    store: str | Path | None = None,
    tracking_uri: str | None = None,
    feature_gb: float = 20.0,
) -> Results:
    """Run or resume a study, given as a file or a shipped name, as `gaitray run` does.

    Raises InputError for a mistake in the input, and UnfinishedError if any work remains.
    """
    from gaitray import runner

    out, store = (Path(path) if path else None for path in (out, store))
    options = runner.Options(out, store, workers, gpus, address, tracking_uri, feature_gb)
    return runner.run(study, options)[0]


def predict(
    study: str | Path,
    cell: str,
    data: str | Path,
    *,
    labels: str | Path | None = None,
    occlude: bool = False,
    out: str | Path | None = None,
) -> "Predicted":
    """Fit one cell on all the study's subjects, and apply it to new GEIs.

    The GEIs are taken as they come, unless `occlude` asks for the cell's occlusion first.
    """
    from gaitray import predictor, runner

    out, labels = (Path(path) if path else None for path in (out, labels))
    return predictor.predict(study, cell, Path(data), labels, occlude, runner.Options(out))


def load_results(source: str | Path, study: str | None = None) -> Results:
    """From an output folder, an export, or an MLflow tracking URI.

    `study` names one of several on a tracker.
    """
    if "://" not in str(source):
        return current_results(Path(source))
    from gaitray.tracking.fetch import fetch

    return fetch(str(source), study)
