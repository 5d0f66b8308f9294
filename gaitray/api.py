"""The Python interface: a function for each command on a study. Each imports what it needs."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from gaitray.study import FEATURE_GB

if TYPE_CHECKING:
    from gaitray.study.deployment import Predicted
    from gaitray.study.index import Progress
    from gaitray.study.results import Results
    from gaitray.study.selection import Words


def run(
    study: str | Path,
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    gpus: int | None = None,
    address: str | None = None,
    store: str | Path | None = None,
    tracking_uri: str | None = None,
    feature_gb: float = FEATURE_GB,
) -> Results:
    """Run or resume a study, given as a file or a shipped name.

    Raises InputError for a mistake in the input, and UnfinishedError if any work remains.
    """
    from gaitray import runner

    options = runner.Options(out, store, workers, gpus, address, tracking_uri, feature_gb)
    return runner.run(study, options)[0]


def plan(
    study: str | Path,
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    store: str | Path | None = None,
    feature_gb: float = FEATURE_GB,
) -> str:
    """What `run` would do and what it would cost, as text. Nothing is written."""
    from joblib.externals.loky import ProcessPoolExecutor

    from gaitray import runner

    options = runner.Options(out, store, workers, feature_gb=feature_gb)
    with ProcessPoolExecutor(1) as apart:  # timing makes a process single-threaded for good
        return apart.submit(runner.preview, study, options).result()


def status(folder: str | Path) -> Progress:
    """How far a study has come. Print it, or read `.done` and `.record.cells`."""
    from gaitray.study.folder import Folder

    return Folder(Path(folder)).progress()


def write_report(folder: str | Path) -> str:
    """Write the tables, the report and MLflow anew, and return the summary of the findings."""
    from gaitray import publisher

    return publisher.report(Path(folder))


def compare(folder: str | Path, first: Words, second: Words) -> str:
    """One test between two cells, as text. `second` need name only what differs."""
    from gaitray.report import compare_cells
    from gaitray.study.selection import select_cell

    results = load_results(folder)
    a = select_cell(results.record.grid, first)
    return compare_cells(results, a, select_cell(results.record.grid, second, like=a))


def export(folder: str | Path, destination: str | Path) -> None:
    """Copy the predictions and provenance, which hold no image or model of a person."""
    from gaitray.study.folder import Folder

    Folder(load_results(folder).folder).export(Path(destination))


def predict(
    study: str | Path,
    cell: Words,
    data: str | Path,
    *,
    labels: str | Path | None = None,
    occlude: bool = False,
    out: str | Path | None = None,
    workers: int | None = None,
    gpus: int | None = None,
    address: str | None = None,
) -> Predicted:
    """Fit one cell on all the study's subjects, and apply it to new GEIs.

    `study` is a study file or its output folder. The GEIs are taken as they come, unless `occlude`
    asks for the cell's occlusion first.
    """
    from gaitray import predictor, runner

    options = runner.Options(out, workers=workers, gpus=gpus, address=address)
    table = Path(labels) if labels else None
    return predictor.predict(study, cell, Path(data), table, occlude, options)


def load_results(source: str | Path, study: str | None = None) -> Results:
    """From an output folder, an export, or an MLflow tracking URI.

    `study` names one of several on a tracker.
    """
    if "://" in str(source):
        from gaitray.tracking.fetch import fetch

        return fetch(str(source), study)
    from gaitray.publisher import current_results

    return current_results(Path(source))
