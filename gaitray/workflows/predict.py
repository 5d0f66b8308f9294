"""From a study, a cell and new GEIs to their predictions."""

from dataclasses import replace
from pathlib import Path

from gaitray.cell import Cell
from gaitray.data import check
from gaitray.display import Display
from gaitray.errors import InputError, UnfinishedError
from gaitray.jobs.runner import REMARKS
from gaitray.keys import digest
from gaitray.planning.deployment import Deployment, Predicted
from gaitray.planning.new_data import NewData, load_new
from gaitray.results.folder import OutputFolder
from gaitray.results.index import Index
from gaitray.results.selection import Words, select_cell
from gaitray.spec.document import Document
from gaitray.spec.study import Source, Study, read_study
from gaitray.store.usage import record_use
from gaitray.workflows.execute import execute
from gaitray.workflows.options import Options
from gaitray.workflows.plan import folder_of, plan_study


def predict(
    source: Source, cell: Words, new: NewData, options: Options, owns_process: bool = False
) -> Predicted:
    """Fits a cell on everyone and applies it. Its models stay in the store for next time.

    If it `owns_process`, and so may limit it to one thread, it applies them without starting Ray.
    """
    display = Display()
    if isinstance(source, str | Path) and (given := OutputFolder(Path(source))).has_plan():
        study, options = _study_of(given), replace(options, out=given.path)
    else:
        study = read_study(source)
    folder = folder_of(study, options)
    with folder.claimed():
        ran = folder.index() if folder.has_plan() else None
        options = replace(options, store=folder.store(ran.store).location) if ran else options
        plan, progress = plan_study(study, folder, options, cached=True)
        # Everyone is trained on, so neither the protocol nor the probe set need be named.
        chosen = select_cell(plan.scores, cell, either=("protocol", "subset"))
        if ran and ran.source == progress.index.source:
            _require_unchanged(ran, progress.index, chosen)
        occluded = chosen.occlusion != "clean" and not new.occlude
        dataset = load_new(new, study, chosen, occluded)
        display.tell(check.summary(check.check(dataset, [chosen.task])))
        if occluded:
            display.tell(f"They are taken to face left, with {chosen.occlusion} hidden already.")
        deployment, store = Deployment(plan, chosen, dataset, new.occlude), progress.store
        jobs, user = deployment.plan.jobs, f"{folder.user_of(progress.index)}-{digest(chosen)}"
        record_use(store, user, f"{folder.path} (predict)", deployment.plan.stored_keys())
        if missing := [key for key in jobs if not store.has(key)]:
            plan.study.backbones[chosen.backbone].model.check(study.file.data.size)
            if owns_process and not options.address and all(jobs[key].is_light for key in missing):
                options = replace(options, in_process=True)
            tally = execute(deployment.plan, missing, store, folder, options, display)
            if failures := tally.failures:
                raise UnfinishedError(next(iter(failures.values())))
    for key in missing:
        if remarks := store.notes(key)["made_with"].get(REMARKS):
            display.tell(remarks)
    return deployment.result(store)


def _study_of(folder: OutputFolder) -> Study:
    index = folder.index()
    if index.file and (index.from_dict or index.file.is_file()):
        study = read_study(Document(index.file, index.source if index.from_dict else ""))
        if study.document.source == index.source:
            return study
    raise InputError(
        f"The study file of {folder.path}, {index.file}, has moved or changed since it ran: "
        f"give that file in place of the folder, and add --out {folder.path}."
    )


def _require_unchanged(ran: Index, now: Index, cell: Cell) -> None:
    """Refuses to fit another model than the one whose accuracy the study measured."""
    scores = [dict(zip(index.record.grid, index.scores, strict=True)) for index in (ran, now)]
    if ran.record.fingerprint != now.record.fingerprint:
        changed = "Its images or labels have"
    elif scores[0].get(cell) != scores[1][cell]:
        changed = "Code or a file that this cell uses has"
    else:
        return
    raise InputError(
        f"{now.file}: {changed} changed since the study ran, so its results describe another "
        "model. Undo the change, or `gaitray run` the study again first."
    )
