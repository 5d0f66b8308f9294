"""Naming the walker: probes are matched against a gallery of enrolled walks."""

import numpy as np
import pandas as pd
import pyarrow as pa

from gaitray.cell import MISSED
from gaitray.protocols import galleries_and_probes
from gaitray.stats import Arm, arm_from_arrays
from gaitray.stats.design import Metric
from gaitray.stats.inputs import Layout
from gaitray.tasks.base import Task
from gaitray.tasks.scores import Scores, row_weights


class Identity(Task):
    kind = "identity"
    split_rule = staticmethod(galleries_and_probes)
    stratifies = False
    needs_new_subjects = False
    baseline_name = "the same subject"
    ranks = (1, 5)
    compares_single_fits = True

    @property
    def column(self) -> str:
        return "subject"

    def refusal(self, labels: pd.Series, tasks: int, declared: bool) -> str:
        if tasks > 1:
            return "identity has splits of its own: give it a study of its own."
        return "identity needs two subjects." if labels.nunique() < 2 else ""

    def score(self, rows: pa.Table, metric: Metric, fixed: bool, detailed: bool) -> Scores:
        table = rows.to_pandas(use_threads=False, ignore_metadata=True)
        if table["fold"].any():  # a probe meets each other view's gallery: each meeting is a trial
            table["sample"] = table["sample"].astype(str) + "/" + table["fold"].astype(str)
        layout = Layout(table, fixed_split=True)
        weights, missed = row_weights(table, "accuracy"), (table["predicted"] == MISSED).to_numpy()
        within = np.bincount(table["rank"] - 1, weights * ~missed).cumsum()
        matches = within / (within[-1] + weights[missed].sum())  # a miss is right at no rank
        arm = layout.arm(table["rank"].to_numpy() == 1, "accuracy")
        return Scores(arm, layout.splits, matches=matches.tolist())

    def metric_name(self, metric: Metric) -> str:
        return "rank-1 accuracy"

    def pool(self, views: list[Arm]) -> Arm:
        who = np.concatenate([arm.design.subjects[arm.design.subject] for arm in views])
        correct = np.concatenate([arm.by_seed for arm in views], axis=2)
        return arm_from_arrays(correct, subject=who, label=who, fold=None, metric="accuracy")
