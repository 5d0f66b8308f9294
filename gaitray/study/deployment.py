"""One cell, fitted on all of a study's subjects and applied to new GEIs."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from gaitray.data import Dataset
from gaitray.errors import InputError
from gaitray.study.cohort import Cohort
from gaitray.study.jobs.base import Job
from gaitray.study.jobs.classify import Score
from gaitray.study.jobs.restore import RestoreAsGiven
from gaitray.study.jobs.view import View
from gaitray.study.planner import Plan, add_job
from gaitray.study.planner.recipes import Recipes
from gaitray.study.planner.splitwork import SplitWork
from gaitray.study.protocols import Split
from gaitray.study.record import IDENTITY, Cell
from gaitray.study.store import Store


@dataclass(frozen=True)
class Predicted:
    table: pd.DataFrame  # sample, subject, label, predicted, scored, p_<class>
    scores: dict[str, float]  # accuracy and balanced accuracy; empty if nothing could be scored

    def __str__(self) -> str:
        lines = [f"Predicted {len(self.table):,} GEIs."]
        if self.table["generated"].any():
            lines += ["The model was trained on generated walkers, not real people."]
        if known := (self.table["label"].notna() & ~self.table["scored"]).sum():
            lines += [f"{known:,} are not scored: the model trained on that subject or image."]
        return "\n".join(lines + [f"{name}: {value:.1%}" for name, value in self.scores.items()])


class Deployment:
    def __init__(self, plan: Plan, cell: Cell, new: Dataset, occlude: bool) -> None:
        old = plan.cohort.dataset
        self._cohort, self._task, self._new = plan.cohort, cell.task, new
        rows = np.arange(len(old.table) + len(new.table))
        train, test = np.split(rows, [len(old.table)])
        split = Split("all", 0, 0, np.setdiff1d(train, plan.cohort.splits.set_aside), test, {})
        table = pd.concat([old.table, new.table], ignore_index=True)
        both = Cohort(
            replace(old, images=np.concatenate([old.images, new.images]), table=table),
            plan.cohort.labels.reindex(rows),  # the new labels reach no job
            replace(plan.cohort.splits, splits=[split]),
        )
        recipes = Recipes(plan.study, both, feature_budget=0)
        work = SplitWork(plan.study, both, recipes, split)
        fit = replace(work.fit(cell), stored=True)
        view = work.tested((cell.occlusion, cell.mode, cell.method))
        if not occlude:
            view = _as_given(view)
        jobs: dict[str, Job] = {}
        self._key = add_job(jobs, Score(fit, view, title=f"score {cell.backbone}"))
        self.plan = replace(plan, cohort=both, jobs=jobs)

    def result(self, store: Store) -> Predicted:
        arrays, new, old = store.load(self._key).arrays, self._new.table, self._cohort.dataset
        known = self._cohort.classes[self._task]
        classes = np.array(known)[arrays["classes"]]
        label = new.reindex(columns=["subject" if self._task == IDENTITY else self._task]).iloc[
            :, 0
        ]
        if label.notna().any() and not label.isin(known).any():
            raise InputError(
                f"The new '{self._task}' labels ({label.dropna().iloc[0]}, ...) are none of the "
                f"study's ({', '.join(known[:6])}): spell them alike."
            )
        seen = new["digest"].isin(old.table["digest"])
        if self._task != IDENTITY:
            seen |= new["subject"].isin(old.table["subject"])
        table = new[["sample", "subject"]].assign(
            label=label,
            predicted=classes[arrays["values"].argmax(1)],
            scored=label.notna() & ~seen,
            generated=old.generated,
        )
        scored = table[table["scored"]]
        right = scored["label"] == scored["predicted"]
        balanced = right.groupby(scored["label"]).mean().mean()
        return Predicted(
            table.join(pd.DataFrame(arrays["values"], columns=[f"p_{name}" for name in classes])),
            {"accuracy": right.mean(), "balanced_accuracy": balanced} if len(scored) else {},
        )


def _as_given(view: View) -> View:
    if view.restore is None:
        return View(view.rows)
    same = {field.name: getattr(view.restore, field.name) for field in fields(view.restore)}
    return replace(view, restore=replace(RestoreAsGiven(**same), measured=False))
