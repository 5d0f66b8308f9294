"""From a study to its jobs, and to what they would cost."""

from pathlib import Path

from gaitray.display import duration
from gaitray.errors import InputError
from gaitray.files import file_stem
from gaitray.planning.cohort import load_cohort
from gaitray.planning.plan import Plan, make_plan
from gaitray.results.describe import index_of
from gaitray.results.folder import OutputFolder
from gaitray.results.progress import Progress
from gaitray.spec.study import Source, Study, read_study
from gaitray.workflows.options import Options

FIXED_SECONDS = 11  # starting Ray and MLflow, and the least report
JOB_SECONDS = 0.003  # of a core: sending a job, storing its output, and logging it
SCORE_SECONDS = 0.0025  # for each cell on each split: the tables, the report and MLflow


def folder_of(study: Study, options: Options) -> OutputFolder:
    if study.document.text and not (options.out or study.file.name):
        raise InputError("A study given as a dict needs a `name`, or `out`, to keep its results.")
    return OutputFolder(Path(options.out or Path("runs", file_stem(study.name))).resolve())


def plan_study(
    study: Study, folder: OutputFolder, options: Options, cached: bool
) -> tuple[Plan, Progress]:
    """Loads the data, and finds the jobs that are missing. If `cached`, decoded images are kept."""
    location = folder.store_location(options.store)
    store = folder.store(location)
    cache = Path(store.location if store.is_local else folder.private, "images")
    plan = make_plan(study, load_cohort(study, cache if cached else None), options.feature_gb)
    return plan, Progress(index_of(plan, folder.path, location, options.tracking_uri), store)


def preview(source: Source, options: Options) -> str:
    """Says what `run` would do and what it would cost. Nothing is written."""
    from joblib import cpu_count
    from rich.filesize import decimal

    from gaitray.jobs.process import prepare_process
    from gaitray.planning.estimate import Estimator
    from gaitray.planning.schedule import wall_seconds

    study = read_study(source)
    plan, progress = plan_study(study, folder_of(study, options), options, cached=False)
    if not progress.missing:
        return f"{progress}\nNothing is left to run."
    prepare_process()
    jobs = [plan.jobs[key] for key in progress.missing]
    costs = list(map(Estimator(plan.job_runner(progress.store)).cost, jobs))
    seconds = {job.key: JOB_SECONDS + cost.seconds for job, cost in zip(jobs, costs, strict=True)}
    space = decimal(int(sum(cost.bytes for cost in costs)))
    workers = min(options.workers or cpu_count(), len(jobs))
    wall = FIXED_SECONDS + wall_seconds(jobs, seconds, workers)
    wall += SCORE_SECONDS * sum(map(len, plan.scores.values()))
    return (
        f"{progress}\nEstimated disk space: {space}\n"
        f"Estimated time: {duration(wall)} with {workers} workers on this machine's processor "
        f"({duration(sum(seconds.values()))} of one core). GPUs are not estimated."
    )
