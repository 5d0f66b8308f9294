"""The interface of a task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
from natsort import natsorted

from gaitray.arrays import Array
from gaitray.stats import Arm
from gaitray.stats.design import METRICS, Metric
from gaitray.tasks.scores import Scores


@dataclass(frozen=True)
class Task(ABC):
    """One thing to predict: where its labels are, how its data is split, and how it is scored."""

    kind: ClassVar[str]
    split_rule: ClassVar[staticmethod]  # a `protocols.SplitRule`
    stratifies: ClassVar[bool] = True  # subjects set aside keep the shares of its labels
    needs_new_subjects: ClassVar[bool] = True  # a subject who was trained on is never scored
    metrics: ClassVar[tuple[str, ...]] = METRICS[::-1]  # its columns of cells.csv
    better: ClassVar[int] = 1  # -1 if a lower score is better
    baseline_name: ClassVar[str] = "the majority class"
    ranks: ClassVar[tuple[int, ...]] = ()  # the ranks to report, if probes meet a gallery

    name: str

    @property
    def column(self) -> str:
        """The column of the data that holds its labels."""
        return self.name

    @abstractmethod
    def refusal(self, labels: pd.Series, tasks: int, declared: bool) -> str:
        """Says why these labels cannot be studied, or nothing.

        `tasks` counts the study's tasks. `declared` is whether the study file names the kind.
        """

    def targets(self, labels: pd.Series) -> tuple[list[str], Array]:
        """Returns the classes, and each sample's position among them, or -1 without a label."""
        classes = natsorted(labels.dropna().unique())
        return classes, pd.Index(classes).get_indexer(labels).astype(np.int32)

    @abstractmethod
    def score(self, rows: pa.Table, metric: Metric, detailed: bool) -> Scores:
        """Scores a cell's rows of predictions.parquet. `detailed` asks for the confusion too."""

    def metric_name(self, metric: Metric) -> str:
        """Names the score that is tested, given the study's `metric`."""
        return metric.replace("_", " ")

    def baseline(self, arm: Arm) -> float:
        """Returns the score of the best constant guess."""
        return float(np.bincount(arm.design.label, arm.design.weights[arm.metric]).max())

    def pool(self, views: list[Arm]) -> Arm:
        """Joins the cells of a probe set's views into the one arm that is tested."""
        [arm] = views
        return arm
