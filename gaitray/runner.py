"""One study, from its file to its report."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gaitray.data import check
from gaitray.display import Display, duration
from gaitray.errors import InputError, UnfinishedError
from gaitray.files import file_stem
from gaitray.publisher import publish
from gaitray.publisher.scribe import Scribe
from gaitray.study import FEATURE_GB
from gaitray.study.cohort import load_cohort
from gaitray.study.describe import index_of
from gaitray.study.examples import write_examples
from gaitray.study.folder import Folder
from gaitray.study.index import Index, Progress
from gaitray.study.jobs.base import REMARKS
from gaitray.study.planner import Plan, make_plan
from gaitray.study.results import Results
from gaitray.study.spec.study import Study, read_study
from gaitray.study.store import Store

FIXED_SECONDS, CELL_SECONDS = 10, 0.06  # starting Ray, and writing the report and MLflow
_TRACKERS = ("http://", "https://", "sqlite:///", "postgresql", "mysql", "mssql", "databricks")


@dataclass(frozen=True)
class Options:
    """Where a study runs and is kept. None of it changes a result."""

    out: str | Path | None = None
    store: str | Path | None = None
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
    with folder.claimed(study.name), closing(Scribe(folder, options.tracking_uri)) as scribe:
        plan, progress = plan_and_progress(study, folder, options, cached=True)
        findings = check.check(plan.cohort.dataset, list(plan.cohort.labels))
        check.write_items(findings, folder.path / "data-check.csv")
        folder.save(progress.index)
        told = [check.summary(findings), *plan.cohort.splits.gaps[:10], str(progress)]
        display.tell("\n".join(told))
        if progress.missing:
            for backbone in study.backbones.values():
                backbone.model.check(study.file.data.size)
            scribe.start()  # it loads while Ray does
            note = partial(_note_failures, folder, progress.index)
            execute(plan, progress.missing, progress.store, options, display, note)
            progress = Progress(progress.index, progress.store)
        write_examples(plan, progress.store, folder.path / "examples")
        summary = publish(folder, progress, scribe)
    results = Results(folder.path)
    if remarks := results.record.provenance.get(REMARKS):
        display.tell(remarks)
    if progress.missing:
        raise UnfinishedError(f"{summary}\n\n{progress}")
    return results, summary


def preview(source: str | Path, options: Options) -> str:
    """What `run` would do and what it would cost. Nothing is written."""
    from joblib import cpu_count
    from rich.filesize import decimal

    from gaitray.study.estimate import Estimator
    from gaitray.study.jobs.process import prepare_process

    study = read_study(source)
    plan, progress = plan_and_progress(study, folder_of(study, options), options, cached=False)
    if not progress.missing:
        return f"{progress}\nNothing is left to run."
    prepare_process()
    cost = Estimator(plan.workshop(progress.store)).total([plan.jobs[k] for k in progress.missing])
    workers = min(options.workers or cpu_count(), len(progress.missing))
    wall = cost.seconds / workers + FIXED_SECONDS + CELL_SECONDS * len(plan.scores)
    return (
        f"{progress}\nEstimated disk space: {decimal(int(cost.bytes))}\n"
        f"Estimated time: {duration(wall)} with {workers} workers on this machine's processor "
        f"({duration(cost.seconds)} of one core). GPUs are not estimated."
    )


def folder_of(study: Study, options: Options) -> Folder:
    return Folder(Path(options.out or Path("runs", file_stem(study.name))).resolve())


def plan_and_progress(
    study: Study, folder: Folder, options: Options, cached: bool
) -> tuple[Plan, Progress]:
    location = Path(options.store).resolve() if options.store else Path("store")
    if location.is_relative_to(folder.path):  # so that the folder can move
        location = location.relative_to(folder.path)
    store = Store(folder.path / location)
    cohort = load_cohort(study, store.root / "images" if cached else None)
    plan = make_plan(study, cohort, options.feature_gb)
    return plan, Progress(index_of(plan, location, options.tracking_uri), store)


def execute(
    plan: Plan,
    keys: Iterable[str],
    store: Store,
    options: Options,
    display: Display,
    on_failure: Callable[[dict[str, str]], None],
) -> None:
    from gaitray.cluster.sweep import Hardware, sweep

    jobs = [plan.jobs[key] for key in keys]
    hardware = Hardware(options.address, options.workers, options.gpus)
    sweep(jobs, plan.workshop(store), hardware, display, on_failure, plan.study.included)


def _note_failures(folder: Folder, index: Index, failures: dict[str, str]) -> None:
    if len(failures) > len(index.failures):
        index.failures = dict(failures)
        folder.save(index)
