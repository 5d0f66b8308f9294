"""The Python interface: a function for each command on a study. Each imports what it needs.

They raise `InputError` for a mistake in the input, and `UnfinishedError` if work remains.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from gaitray.planning import FEATURE_GB
from gaitray.workflows.options import Options

if TYPE_CHECKING:
    from gaitray.planning.deployment import Predicted
    from gaitray.report.compare import Compared
    from gaitray.results.progress import Progress
    from gaitray.results.selection import Words
    from gaitray.results.tables import Results
    from gaitray.spec.study import Source


def run(
    study: Source,
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    gpus: int | None = None,
    address: str | None = None,
    store: str | Path | None = None,
    tracking_uri: str | None = None,
    feature_gb: float = FEATURE_GB,
    debug: bool = False,
) -> Results:
    """Run or resume a study, and return its results. No option changes a result.

    Args:
        study: A study file, the name of a shipped one, or a dict of a file's keys.
        out: The output folder; by default `runs/NAME`.
        workers: The most jobs at once; by default one for each core.
        gpus: How many GPUs to use; by default all.
        address: A Ray cluster to join, as `HOST:PORT` or `auto`.
        store: A folder or `s3://BUCKET/PREFIX` for finished jobs; by default `OUT/store`.
        tracking_uri: An MLflow server or database, in place of `OUT/mlflow.db`.
        feature_gb: The disk budget for frozen features.
        debug: Run the jobs one by one in this process, so that prints and breakpoints work.
            As a worker is, the process is then limited to one thread, until it ends.
    """
    from gaitray.workflows.run import run

    options = Options(
        out=out,
        store=store,
        workers=workers,
        gpus=gpus,
        address=address,
        tracking_uri=tracking_uri,
        feature_gb=feature_gb,
        debug=debug,
    )
    return run(study, options)[0]


def plan(
    study: Source,
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    store: str | Path | None = None,
    feature_gb: float = FEATURE_GB,
) -> str:
    """Say what `run` would do and what it would cost. Nothing is written.

    Args:
        study, out, workers, store, feature_gb: As for `run`.
    """
    from joblib.externals.loky import ProcessPoolExecutor

    from gaitray.workflows.plan import preview

    options = Options(out=out, store=store, workers=workers, feature_gb=feature_gb)
    with ProcessPoolExecutor(1) as apart:  # timing makes a process single-threaded for good
        return apart.submit(preview, study, options).result()


def doctor(*, address: str | None = None, store: str | Path | None = None) -> bool:
    """Try each node and GPU, and print what works and how fast. Returns whether all is well.

    Args:
        address: As for `run`. By default this machine is tried.
        store: A folder or bucket that each node must be able to read and write.
    """
    from gaitray.workflows.doctor import doctor

    return doctor(address, store, print)


def status(folder: str | Path) -> Progress:
    """Say how far a study has come. Print the result, or read `.done` and `.record.cells`.

    Args:
        folder: A study's output folder, even while it runs.
    """
    from gaitray.results.folder import OutputFolder
    from gaitray.tracking.local import stop_abandoned_runs

    stop_abandoned_runs(Path(folder))
    return OutputFolder(Path(folder)).progress()


def write_report(folder: str | Path, *, tracking_uri: str | None = None) -> str:
    """Write the tables, the report and MLflow anew, and return the summary of the findings.

    Args:
        folder: An output folder, finished or not, or an export.
        tracking_uri: The tracker; by default that of the last run, whose password is not kept.
    """
    from gaitray.workflows.publish import report

    return report(Path(folder), tracking_uri)


def compare(
    folder: str | Path | Results,
    first: Words,
    second: Words | None = None,
    *,
    other: str | Path | Results | None = None,
) -> Compared:
    """Test the difference between two cells. The result is text, with the numbers as attributes.

    They are `estimate`, `score_a`, `score_b`, `verdict`, `reason`, and `procedure` and `cohort`,
    which each have `low`, `high` and `p`, or are None if that scope could not be tested.

    Args:
        folder: An output folder, an export, or loaded results.
        first: A cell: `"task=gender,backbone=cnn"`, a dict, or a row of `results.cells`.
        second: The other cell. It need name only what differs.
        other: Another study, which holds the second cell. There is a test only if the two
            studies have the same images, labels and folds.
    """
    from gaitray.results.tables import Results
    from gaitray.workflows.compare import compare

    def opened(study: str | Path | Results) -> Results:
        return load_results(study.folder if isinstance(study, Results) else study)

    return compare(
        opened(folder), first, {} if second is None else second, opened(other) if other else None
    )


def export(folder: str | Path, destination: str | Path) -> None:
    """Copy the predictions and provenance, which hold no image or model of a person.

    Args:
        folder: A study's output folder.
        destination: A new or empty folder.
    """
    from gaitray.results.folder import OutputFolder

    OutputFolder(load_results(folder).folder).export(Path(destination))


def clean(folder: str | Path, *, dry_run: bool = False, unrecorded: bool = False) -> int:
    """Print and remove the stored jobs that no study of a store needs. Returns their bytes.

    Args:
        folder: The output folder of any study that uses the store.
        dry_run: Only say what would go.
        unrecorded: Also remove unneeded jobs of gaitray 0.1, which did not record their studies.
    """
    from gaitray.workflows.clean import clean

    return clean(Path(folder), dry_run, unrecorded, print)


def predict(
    study: Source,
    cell: Words,
    data: str | Path,
    *,
    labels: str | Path | None = None,
    pattern: str | None = None,
    occlude: bool = False,
    out: str | Path | None = None,
    workers: int | None = None,
    gpus: int | None = None,
    address: str | None = None,
) -> Predicted:
    """Fit one cell on all the study's subjects, and apply it to new GEIs.

    Args:
        study: The study's output folder, or the study as for `run`.
        cell: As for `compare`.
        data: One GEI, a folder of them, or a manifest.
        labels: A table with a row for each new subject, to score the predictions.
        pattern: What the folders of `data` stand for, as a study's `data.pattern`.
        occlude: Apply the cell's occlusion first. By default the GEIs are taken as they come.
        out, workers, gpus, address: As for `run`.
    """
    from gaitray.planning.new_data import NewData
    from gaitray.workflows.predict import predict

    new = NewData(Path(data), Path(labels) if labels else None, pattern, occlude)
    return predict(study, cell, new, Options(out=out, workers=workers, gpus=gpus, address=address))


def load_results(source: str | Path, study: str | None = None) -> Results:
    """Open a study's tables.

    Args:
        source: An output folder, an export, or an MLflow tracking URI.
        study: The study's name, if the tracker holds several.
    """
    if "://" in str(source):
        from gaitray.tracking.fetch import fetch

        return fetch(str(source), study)
    from gaitray.workflows.publish import current_results

    return current_results(Path(source))
