"""One study, from its file to its report."""

import os
from dataclasses import dataclass
from pathlib import Path

from gaitray.data import check
from gaitray.display import Display, duration
from gaitray.errors import InputError, UnfinishedError
from gaitray.files import file_stem
from gaitray.publisher import publish
from gaitray.study.cohort import load_cohort
from gaitray.study.describe import index_of
from gaitray.study.examples import write_examples
from gaitray.study.folder import Folder
from gaitray.study.index import Progress
from gaitray.study.planner import FEATURE_GB, Plan, make_plan
from gaitray.study.results import Results
from gaitray.study.spec.study import Study, read_study
from gaitray.study.store import Store

FIXED_SECONDS, CELL_SECONDS = 20, 0.06  # starting Ray, and writing the report and MLflow
_TRACKERS = ("http://", "https://", "sqlite:///", "postgresql", "mysql", "mssql", "databricks")


@dataclass(frozen=True)
class Options:
    """Where a study runs and is kept. None of it changes a result."""

    out: Path | None = None
    store: Path | None = None
    workers: int | None = None
    gpus: int | None = None
    address: str | None = None
    tracking_uri: str | None = None
    feature_gb: float = FEATURE_GB

    def __post_init__(self) -> None:
        if (self.workers is not None and self.workers < 1) or (self.gpus or 0) < 0:
            raise InputError("`workers` must be at least 1, and `gpus` at least 0.")
        if self.tracking_uri and not self.tracking_uri.startswith(_TRACKERS):
            raise InputError("--tracking-uri must be like http://HOST:5000, or a database's URI.")


def run(source: str | Path, options: Options) -> tuple[Results, str]:
    """Runs whatever is missing. Returns the results and a summary of the findings."""
    study, display = read_study(source), Display()
    folder = folder_of(study, options)
    with folder.claimed(study.name):
        plan, progress = plan_and_progress(study, folder, options, cached=True)
        findings = check.check(plan.cohort.dataset, list(plan.cohort.labels))
        check.write_items(findings, folder.path / "data-check.csv")
        folder.save(progress.index)
        told = [check.summary(findings), *plan.cohort.splits.gaps[:10], progress.summary()]
        display.tell("\n".join(told))
        if progress.missing:
            _execute(plan, progress, folder, options, display)
            progress = Progress(progress.index, progress.store)
        write_examples(plan, progress.store, folder.path / "examples")
        summary = publish(folder, progress)
    if progress.missing:
        raise UnfinishedError(f"{summary}\n\n{progress.summary()}")
    return Results(folder.path), summary


def preview(source: str | Path, options: Options) -> str:
    """What `run` would do and what it would cost. Nothing is written."""
    from gaitray.study.estimate import Estimator
    from gaitray.study.jobs.process import prepare_process

    study = read_study(source)
    plan, progress = plan_and_progress(study, folder_of(study, options), options, cached=False)
    if not progress.missing:
        return f"{progress.summary()}\nNothing is left to run."
    prepare_process()
    cost = Estimator(plan.workshop(progress.store)).total([plan.jobs[k] for k in progress.missing])
    workers = min(options.workers or os.cpu_count() or 1, len(progress.missing))
    wall = cost.seconds / workers + FIXED_SECONDS + CELL_SECONDS * len(plan.scores)
    return (
        f"{progress.summary()}\nEstimated disk space: {cost.bytes / 1e9:,.2f} GB\n"
        f"Estimated time: {duration(wall)} with {workers} workers on this machine's processor "
        f"({duration(cost.seconds)} of one core). GPUs are not estimated."
    )


def folder_of(study: Study, options: Options) -> Folder:
    return Folder((options.out or Path("runs", file_stem(study.name))).resolve())


def plan_and_progress(
    study: Study, folder: Folder, options: Options, cached: bool
) -> tuple[Plan, Progress]:
    location = options.store.resolve() if options.store else Path("store")
    store = Store(folder.path / location)
    cohort = load_cohort(study, store.root / "images" if cached else None)
    plan = make_plan(study, cohort, options.feature_gb)
    return plan, Progress(index_of(plan, location, options.tracking_uri), store)


def _execute(
    plan: Plan, progress: Progress, folder: Folder, options: Options, display: Display
) -> None:
    from gaitray.cluster.sweep import Hardware, sweep

    def note_failures(failures: dict[str, str]) -> None:
        if len(failures) > len(progress.index.failures):
            progress.index.failures = dict(failures)
            folder.save(progress.index)

    sweep(
        [plan.jobs[key] for key in progress.missing],
        plan.workshop(progress.store),
        Hardware(options.address, options.workers, options.gpus),
        display,
        note_failures,
        plan.study.included,
    )
