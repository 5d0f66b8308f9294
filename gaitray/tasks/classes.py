"""Predicting a class, such as gender, an age group or a walking condition."""

from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gaitray.data.spelling import some
from gaitray.protocols import cross_validation
from gaitray.stats.design import Metric, encode
from gaitray.tasks.base import Task
from gaitray.tasks.scores import Layouts, Scores, row_weights

MAX_CLASSES = 200
_CODES = range(11)  # so few small whole numbers are codes or grades, and no measurement
_ALWAYS_CLASSES = ("gender", "age", "view", "sequence", "condition")


class Classes(Task):
    kind = "classes"
    split_rule = staticmethod(cross_validation)

    def refusal(self, labels: pd.Series, tasks: int, declared: bool) -> str:
        names = pd.Series(labels.dropna().unique(), dtype=str)
        if len(names) < 2:
            return f"'{self.name}' needs two classes, and the data has {len(names)}."
        if not declared and self.name not in _ALWAYS_CLASSES and _are_measurements(names):
            return (
                f"'{self.name}' holds {len(names)} different numbers. To predict the number, write "
                f"the task as {{{self.name}: number}}; for classes, {{{self.name}: classes}}."
            )
        if len(names) > MAX_CLASSES:
            return (
                f"'{self.name}' has {len(names)} classes, over the limit of {MAX_CLASSES}: "
                "group them."
            )
        return ""

    def transfer_refusal(self, taught: pd.Series, tested: pd.Series) -> str:
        if not (new := sorted(set(tested) - set(taught))):
            return ""
        return (
            f"'{self.name}' is tested on {some(new)}, but trained only on "
            f"{some(sorted(set(taught)))}: spell the classes alike, or drop those with `where`."
        )

    def score(self, rows: pa.Table, metric: Metric, fixed: bool, detailed: bool) -> Scores:
        layout = self._layouts.of(rows, fixed)
        arm = layout.arm(pc.equal(rows["label"], rows["predicted"]).to_numpy(), metric)
        confusion = (
            _confusion(rows.to_pandas(use_threads=False, ignore_metadata=True))
            if detailed
            else None
        )
        return Scores(arm, layout.splits, confusion)

    @cached_property
    def _layouts(self) -> Layouts:
        return Layouts()


def _confusion(rows: pd.DataFrame) -> pd.DataFrame:
    """Returns shares whose recalls average to the balanced accuracy."""
    (label, labels), (predicted, names) = encode(rows["label"]), encode(rows["predicted"])
    classes = np.union1d(labels, names)
    recalls = np.zeros((len(labels), len(classes)))
    column = classes.searchsorted(names)[predicted]
    np.add.at(recalls, (label, column), len(labels) * row_weights(rows, "balanced_accuracy"))
    shares = np.bincount(label, row_weights(rows, "accuracy"))
    return pd.DataFrame(recalls * shares[:, None], labels, classes)


def _are_measurements(names: pd.Series) -> bool:
    """Whether most values are numbers, as people type them: `170`, `1,70`, `170 cm`."""
    found = names.str.extract(r"^([-+]?\d*[.,]?\d+)\s*[^\W\d_]{0,5}$")[0].dropna()
    numbers = found.str.replace(",", ".").astype(float)
    return len(numbers) > max(2, len(names) / 2) and not numbers.isin(_CODES).all()
