"""One cell, fitted on all of a study's subjects and applied to new GEIs."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from gaitray.cell import Cell
from gaitray.data import Dataset
from gaitray.data.spelling import match_key, some
from gaitray.jobs.base import Job
from gaitray.jobs.classify import Score
from gaitray.jobs.inputs import Inputs
from gaitray.jobs.restore import RestoreNew
from gaitray.keys import digest
from gaitray.planning.model_specs import ModelSpecs
from gaitray.planning.plan import Plan, add_job
from gaitray.planning.split_jobs import SplitJobs
from gaitray.protocols import Split
from gaitray.stats.design import METRICS, weighted_accuracy
from gaitray.store import Store

_UNLABELLED = "no label"


@dataclass(frozen=True)
class Predicted:
    table: pd.DataFrame  # sample, subject, label, predicted, scored, why_not, generated, p_<class>
    scores: dict[str, float]  # accuracy and balanced accuracy; empty if nothing could be scored

    def __str__(self) -> str:
        table = self.table
        counts = (f"{name} {n:,}" for name, n in table["predicted"].value_counts().items())
        lines = [f"Predicted: {some(counts)}"]
        if table["generated"].any():
            lines += ["The model was trained on generated walkers, not real people."]
        for reason, rows in table[~table["scored"]].groupby("why_not"):
            if reason != _UNLABELLED or len(rows) < len(table):
                lines += [f"Not scored ({reason}): {len(rows):,}, such as {rows['sample'].iloc[0]}"]
        if self.scores:
            scored = table[table["scored"]]
            lines += [f"Scored: {len(scored):,} GEIs of {scored['subject'].nunique():,} subjects"]
        return "\n".join(lines + [f"{name}: {value:.1%}" for name, value in self.scores.items()])


class Deployment:
    """The jobs that fit a cell on everyone and score the new GEIs, and the table that they give."""

    def __init__(self, plan: Plan, cell: Cell, new: Dataset, occlude: bool) -> None:
        old, splits = plan.cohort.dataset, plan.cohort.splits
        self._cohort, self._task, self._new = plan.cohort, plan.cohort.tasks[cell.task], new
        rows = np.arange(len(old.table) + len(new.table))
        train, test = np.split(rows, [len(old.table)])
        split = Split("all", 0, 0, train, test, {}, held_out=splits.splits[0].held_out)
        table = pd.concat([old.table, new.table], ignore_index=True)
        both = replace(
            plan.cohort,
            dataset=replace(old, images=np.concatenate([old.images, new.images]), table=table),
            labels=plan.cohort.labels.reindex(rows),  # the new labels reach no job
            splits=replace(splits, splits=[split]),
        )
        # A single search has made its choice already. A nested one is made again, on everyone.
        tuned_in = splits.splits[plan.scores[cell][0][0]] if len(splits.set_aside) else None
        specs = ModelSpecs(plan.study, both, feature_budget=0)
        work = SplitJobs(plan.study, both, specs, split, tuned_in)
        inputs = work.tested((cell.occlusion, cell.mode, cell.method))
        if restore := inputs.restore:
            same = {field.name: getattr(restore, field.name) for field in fields(restore)}
            # However the new GEIs are grouped, the restorer is the same.
            same["seed_key"] = digest(
                [restore.spec, restore.occlusions, restore.train, restore.seed]
            )
            restore = replace(RestoreNew(**same), measured=False, occluded=not occlude)
            inputs = replace(inputs, restore=restore)
        elif not occlude:
            inputs = Inputs(inputs.rows)
        jobs: dict[str, Job] = {}
        fit = replace(work.fit(cell), stored=True)
        inputs = specs.with_features(inputs, fit.spec.model)
        self._key = add_job(jobs, Score(fit, inputs, title=f"score {cell.backbone}"))
        self.plan = replace(plan, cohort=both, jobs=jobs, searches=[*specs.searches.values()])

    def result(self, store: Store) -> Predicted:
        arrays, new, old = store.load(self._key).arrays, self._new.table, self._cohort.dataset
        classes = np.array(self._cohort.classes[self._task.name])[arrays["classes"]]
        column = self._task.column
        spelt = {match_key(name): name for name in classes.tolist()}
        label = new.reindex(columns=[column])[column].astype(object)
        label = label.map(lambda name: spelt.get(match_key(name), name), na_action="ignore")
        met = new["subject"].map(match_key).isin(old.table["subject"].map(match_key))
        reasons = {
            _UNLABELLED: label.isna(),
            "the image is in the study": new["digest"].isin(old.table["digest"]),
            "the subject is in the study": met & self._task.needs_new_subjects,
            f"the label is none of {some(classes.tolist())}": ~label.isin(classes),
        }
        why_not = np.select(list(reasons.values()), list(reasons), "")
        table = new[["sample", "subject"]].assign(
            label=label,
            predicted=classes[arrays["values"].argmax(1)],
            scored=why_not == "",
            why_not=why_not,
            generated=old.generated,
        )
        scored = table[table["scored"]]
        judged = (scored["label"] == scored["predicted"]), scored["subject"], scored["label"]
        return Predicted(
            table.join(pd.DataFrame(arrays["values"], columns=[f"p_{name}" for name in classes])),
            {name: weighted_accuracy(*judged, name) for name in METRICS[::-1] if len(scored)},
        )
