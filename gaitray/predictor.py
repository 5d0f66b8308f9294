"""From a study, a cell and new GEIs to their predictions."""

from dataclasses import replace
from pathlib import Path

from gaitray.data import check
from gaitray.display import Display
from gaitray.errors import InputError, UnfinishedError
from gaitray.runner import Options, execute, folder_of, plan_and_progress
from gaitray.study.deployment import Deployment, Predicted
from gaitray.study.folder import Folder
from gaitray.study.jobs.base import REMARKS
from gaitray.study.newcomers import load_new
from gaitray.study.selection import Words, select_cell
from gaitray.study.spec.study import Study, read_study


def predict(
    source: str | Path, cell: Words, new: Path, labels: Path | None, occlude: bool, options: Options
) -> Predicted:
    """The fitted classifier stays in the study's store, for the next call."""
    display = Display()
    if Folder(Path(source)).has_plan():
        study, options = _study_of(Folder(Path(source))), replace(options, out=Path(source))
    else:
        study = read_study(source)
    folder = folder_of(study, options)
    with folder.claimed(study.name):
        if folder.has_plan():
            options = replace(options, store=folder.progress().store.root)
        plan, progress = plan_and_progress(study, folder, options, cached=True)
        # Everyone is trained on, so neither the protocol nor the probe set need be named.
        chosen = select_cell(plan.scores, cell, either=("protocol", "subset"))
        occluded = chosen.occlusion != "clean" and not occlude
        dataset = load_new(new, labels, study.file.data, occluded)
        display.tell(check.summary(check.check(dataset, [chosen.task])))
        if occluded:
            display.tell(f"They are taken to face left, with {chosen.occlusion} hidden already.")
        deployment, store = Deployment(plan, chosen, dataset, occlude), progress.store
        failures: dict[str, str] = {}
        if missing := [key for key in deployment.plan.jobs if not store.has(key)]:
            execute(deployment.plan, missing, store, options, display, failures.update)
    if failures:
        raise UnfinishedError(next(iter(failures.values())))
    for key in missing:
        if remarks := store.notes(key)["made_with"].get(REMARKS):
            display.tell(remarks)
    return deployment.result(store)


def _study_of(folder: Folder) -> Study:
    index = folder.progress().index
    if index.file and index.file.is_file():
        study = read_study(index.file)
        if study.document.source == index.source:
            return study
    raise InputError(
        f"The study file of {folder.path}, {index.file}, has moved or changed since it ran: "
        f"give that file in place of the folder, and add --out {folder.path}."
    )
