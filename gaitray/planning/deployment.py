"""One cell, fitted on all of a study's subjects and applied to new GEIs."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from gaitray.cell import Cell
from gaitray.data import Dataset
from gaitray.data.spelling import match_key
from gaitray.jobs.base import Job
from gaitray.jobs.classify import Score
from gaitray.jobs.inputs import Inputs
from gaitray.jobs.restore import FitRestorer, Restore, RestoreNew
from gaitray.keys import digest
from gaitray.planning.model_specs import ModelSpecs
from gaitray.planning.plan import Plan, add_job
from gaitray.planning.split_jobs import SplitJobs
from gaitray.protocols import Split
from gaitray.restorers import is_storable
from gaitray.store import Store
from gaitray.tasks import Task

_UNLABELLED = "no label"


@dataclass(frozen=True)
class Predicted:
    table: pd.DataFrame  # sample, subject, label, predicted, scored, why_not, generated, p_<class>
    scores: dict[str, float]  # the task's metrics; empty if nothing could be scored
    task: Task

    def __str__(self) -> str:
        table = self.table
        lines = [f"Predicted: {self.task.describe(table['predicted'])}"]
        if table["generated"].any():
            lines += ["The model was trained on generated walkers, not real people."]
        for reason, rows in table[~table["scored"]].groupby("why_not"):
            if reason != _UNLABELLED or len(rows) < len(table):
                lines += [f"Not scored ({reason}): {len(rows):,}, such as {rows['sample'].iloc[0]}"]
        if self.scores:
            scored = table[table["scored"]]
            lines += [f"Scored: {len(scored):,} GEIs of {scored['subject'].nunique():,} subjects"]
        lines += [f"{name}: {self.task.format(value)}" for name, value in self.scores.items()]
        return "\n".join(lines)


class Deployment:
    """The jobs that fit a cell on everyone and score the new GEIs, and the table that they give."""

    def __init__(self, plan: Plan, cell: Cell, new: Dataset, occlude: bool) -> None:
        old, splits = plan.cohort.dataset, plan.cohort.splits
        self._cohort, self._task, self._new = plan.cohort, plan.cohort.tasks[cell.task], new
        rows = np.arange(len(old.table) + len(new.table))
        train, test = rows[: plan.cohort.own], rows[len(old.table) :]  # never `test_data`
        split = Split("all", 0, 0, train, test, {}, held_out=splits.splits[0].held_out)
        table = pd.concat([old.table, new.table], ignore_index=True)
        images = np.concatenate([old.images, new.images])
        both = replace(
            plan.cohort,
            dataset=replace(old, images=images, table=table, walks=old.walks + new.walks),
            labels=plan.cohort.labels.reindex(rows),  # the new labels reach no job
            splits=replace(splits, splits=[split]),
        )
        # A single search has made its choice already. A nested one is made again, on everyone.
        tuned_in = splits.splits[plan.scores[cell][0][0]] if len(splits.set_aside) else None
        specs = ModelSpecs(plan.study, both, feature_budget=0)
        work = SplitJobs(plan.study, both, specs, split, tuned_in)
        inputs = work.tested((cell.occlusion, cell.mode, cell.method))
        if restore := inputs.restore:
            inputs = replace(inputs, restore=_for_new_images(restore, occluded=not occlude))
        elif not occlude:
            inputs = Inputs(inputs.rows)
        jobs: dict[str, Job] = {}
        fit = replace(work.fit(cell), stored=True)
        inputs = specs.with_features(inputs, fit.spec.model)
        self._key = add_job(jobs, Score(fit, inputs, title=f"score {cell.backbone}"))
        self.plan = replace(plan, cohort=both, jobs=jobs, searches=[*specs.searches.values()])

    def result(self, store: Store) -> Predicted:
        task, new, cohort = self._task, self._new.table, self._cohort
        typed = new.reindex(columns=[task.column])[task.column].astype(object)
        found, foreign = task.new_answers(
            store.load(self._key).arrays, typed, cohort.classes[task.name]
        )
        taught = cohort.dataset.table[: cohort.own]
        met = new["subject"].map(match_key).isin(taught["subject"].map(match_key))
        reasons = {
            _UNLABELLED: typed.isna(),
            "the image is in the study": new["digest"].isin(taught["digest"]),
            "the subject is in the study": met & task.needs_new_subjects,
        } | foreign
        why_not = np.select(list(reasons.values()), list(reasons), "")
        table = new[["sample", "subject"]].assign(
            label=found.pop("label"),
            predicted=found.pop("predicted"),
            scored=why_not == "",
            why_not=why_not,
            generated=cohort.dataset.generated,
        )
        scored = table[table["scored"]]
        return Predicted(table.join(found), task.measure(scored) if len(scored) else {}, task)


def _for_new_images(restore: Restore, occluded: bool) -> RestoreNew:
    """However the new GEIs are grouped, the restorer is the same. If it can be, it is stored."""
    spec, occlusions, train = restore.spec, restore.occlusions, restore.train
    seed_key, fit = digest([spec, occlusions, train, restore.seed]), None
    if is_storable(spec.model):
        fit = FitRestorer(spec, occlusions, train, seed_key, title=f"fit to {restore.title}")
    same = {field.name: getattr(restore, field.name) for field in fields(restore)}
    return replace(
        RestoreNew(**same), seed_key=seed_key, measured=False, occluded=occluded, fit=fit
    )
