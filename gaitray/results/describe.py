"""From a plan to the index and record that outlive it."""

import dataclasses
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from gaitray.arrays import Images
from gaitray.cell import Cell
from gaitray.data import check
from gaitray.data.generated import typical, typical_walk
from gaitray.images import Walk
from gaitray.model import is_random
from gaitray.occlusion import KINDS, FrameOcclusion, Occlusion, hide
from gaitray.planning.plan import Plan
from gaitray.results.index import Index, IndexedSplit
from gaitray.results.record import CellState, Method, Record, Region
from gaitray.spec.study import Choice


def index_of(plan: Plan, folder: Path, store: str, tracking_uri: str | None) -> Index:
    cohort, table = plan.cohort, plan.cohort.dataset.table
    scores = dict(plan.scores)
    pooling = {p.rule: name for name, p in cohort.splits.protocols.items() if p.by_walk}
    if pooling:
        scores |= {c._replace(protocol=pooling[c.protocol]): s for c, s in plan.scores.items()}
    return Index(
        record=_record(plan, scores),
        source=plan.study.document.source,
        file=plan.study.document.path.resolve(),
        from_dict=bool(plan.study.document.text),
        folder=folder,
        store=store,
        tracking_uri=tracking_uri,
        samples=table["sample"].tolist(),
        subjects=table["subject"].tolist(),
        walks=None if cohort.walks is None else cohort.walks.tolist(),
        labels={task: codes.tolist() for task, codes in cohort.codes.items()},
        splits=[
            IndexedSplit(
                repeat=split.repeat,
                fold=split.fold,
                test=split.test.tolist(),
                subsets={
                    subset.name: None if len(rows) == len(split.test) else rows.tolist()
                    for subset, rows in split.subsets.items()
                },
                guesses=cohort.guesses(split.train),
            )
            for split in cohort.splits.splits
        ],
        jobs={key: (job.kind, [need.key for need in job.needs]) for key, job in plan.jobs.items()},
        scores=list(scores.values()),
        qualities=list(plan.qualities.items()),
        searches=[(site, search.key) for site, search in plan.searches],
        models=list(plan.models.items()),
    )


def _record(plan: Plan, scores: dict[Cell, list[tuple[int, str]]]) -> Record:
    study, cohort, file = plan.study, plan.cohort, plan.study.file
    dataset, splits = cohort.dataset, cohort.splits.splits
    unlisted = dataset.table["subject"].isin([name for name, _ in cohort.splits.left_out])
    studied = dataset.table[~unlisted].drop(cohort.splits.set_aside, errors="ignore")
    subsets = {subset.name: subset for split in splits for subset in split.subsets}
    figure, some = typical(), dataset.images[:: max(1, len(dataset.images) // 64)]
    walks = dataset.walks[:: max(1, len(dataset.walks) // 16)]
    gaps = check.warnings(cohort.findings)
    if file.validation.search_subjects:
        gaps.append(f"{file.validation.search_subjects} subjects were set aside for searches.")
    return Record(
        name=study.name,
        note=file.note,
        generated=dataset.generated,
        fingerprint=cohort.fingerprint,
        samples=len(studied),
        subjects=studied["subject"].nunique(),
        folds=1 + max(split.fold for split in splits),
        repeats=1 + max(split.repeat for split in splits),
        seeds=file.validation.seeds,
        seed=file.validation.seed,
        **file.statistics.model_dump(),
        paper=file.paper,
        tasks={name: task.kind for name, task in cohort.tasks.items()},
        classes=cohort.classes,
        protocols=cohort.splits.protocols,
        backbones={name: _method(choice) for name, choice in study.backbones.items()},
        restorers={name: _method(choice) for name, choice in study.restorers.items()},
        regions={name: _region(o, some, walks, figure) for name, o in study.occlusions.items()},
        figure=figure.tolist(),
        cells=[
            CellState(
                cell=cell,
                state="waiting",
                gallery=splits[parts[0][0]].enrolled,
                subset=subsets[cell.subset],
            )
            for cell, parts in scores.items()
        ],
        settings=_without_folders(file.model_dump(mode="json")),
        provenance={"gaitray": version("gaitray")},
        gaps=gaps + cohort.splits.gaps,
    )


def _without_folders(value: Any) -> Any:
    """Cuts absolute paths to their names, since they may tell who a record's author is."""
    if isinstance(value, dict):
        return {key: _without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_folders, value))
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def _method(choice: Choice) -> Method:
    search: Any = choice.search and {
        "trials": choice.search.trials,
        "space": to_jsonable_python(choice.search.space),
        "prune_after": choice.search.prune_after,
        "under": choice.search.under_names,
    }
    return Method(
        kind=choice.kind,
        settings=_settings(choice.model),
        search=search,
        control=choice.control,
        random=is_random(choice.model),
        uses_mask=getattr(choice.model, "uses_mask", False),
    )


def _region(
    occlusion: Occlusion, images: Images, walks: tuple[Walk, ...], figure: Images
) -> Region:
    kinds = {cls: name for name, cls in KINDS.items()}
    if isinstance(occlusion, FrameOcclusion):
        images = np.concatenate([walk.frames for walk in walks])
        left = images - np.concatenate([occlusion.hidden_part(walk) for walk in walks])
        mask = occlusion.occlude_walk(typical_walk()).gei()[1]
        mask = mask | ~mask.any()  # with no mask on the mean, it acts on the whole body
    else:
        left, mask = hide(images, occlusion.masks(images)), occlusion.masks(figure[None])
    return Region(
        kind=kinds.get(type(occlusion), occlusion.family),
        family=occlusion.family,
        settings=_settings(occlusion),
        hidden=1 - left.sum() / max(images.sum(), 1),
        pixels=np.flatnonzero(mask).tolist(),
    )


def _settings(value: Any) -> dict[str, Any]:
    given = dataclasses.asdict(value)
    return to_jsonable_python({k: v.name if isinstance(v, Path) else v for k, v in given.items()})
