"""From a study, a cell and new GEIs to their predictions."""

from pathlib import Path

from gaitray import data
from gaitray.cluster.sweep import Hardware, sweep
from gaitray.data import check
from gaitray.display import Display
from gaitray.errors import UnfinishedError
from gaitray.runner import Options, folder_of, plan_and_progress
from gaitray.study.deployment import Deployment, Predicted
from gaitray.study.selection import select_cell
from gaitray.study.spec.study import read_study


def predict(
    source: str | Path, cell: str, new: Path, labels: Path | None, occlude: bool, options: Options
) -> Predicted:
    """The fitted classifier stays in the study's store, for the next call."""
    study, display = read_study(source), Display()
    folder, settings = folder_of(study, options), study.file.data
    with folder.claimed(study.name):
        plan, progress = plan_and_progress(study, folder, options, cached=True)
        chosen = select_cell(progress.index.record, cell)
        dataset = data.load(new, labels=labels, size=settings.size, age_groups=settings.age_groups)
        display.tell(check.summary(check.check(dataset, [chosen.task])))
        deployment, store = Deployment(plan, chosen, dataset, occlude), progress.store
        failures: dict[str, str] = {}
        if jobs := [job for key, job in deployment.plan.jobs.items() if not store.has(key)]:
            shop, hardware = deployment.plan.workshop(store), Hardware()
            sweep(jobs, shop, hardware, display, failures.update, study.included)
    if failures:
        raise UnfinishedError(next(iter(failures.values())))
    return deployment.result(store)
