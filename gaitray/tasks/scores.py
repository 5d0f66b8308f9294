"""What is kept of one cell's predictions once its task has scored them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gaitray.arrays import Array
from gaitray.stats import Arm
from gaitray.stats.design import METRICS, Metric, encode, sample_weights
from gaitray.stats.inputs import KEYS, Layout


@dataclass(frozen=True)
class Scores:
    """The scores of a cell, whole or partial. A task may add to them, or give other metrics."""

    arm: Arm  # the predictions under the metric that is tested
    splits: list[tuple[int, int]]  # the repeat and fold of each split that has predictions
    confusion: pd.DataFrame | None = None  # [true, predicted] shares, weighted as accuracy is
    matches: list[float] | None = None  # the share of probes right within rank 1, 2, ...
    guess: Arm | None = None  # the constant guess, if it is a model to test against

    @property
    def metrics(self) -> tuple[Any, ...]:
        """Those that each split has too."""
        return METRICS

    @property
    def overall(self) -> dict[str, float]:
        """Each metric by name, over all the predictions."""
        return {name: replace(self.arm, metric=name).accuracy for name in METRICS}

    @property
    def by_split(self) -> dict[tuple[int, int], dict[str, float]]:
        """Each metric by name, for each repeat and fold."""
        values = np.stack([replace(self.arm, metric=name).by_split() for name in self.metrics], -1)
        scored = zip(self.splits, values[~np.isnan(values[..., 0])].tolist(), strict=True)
        return {split: dict(zip(self.metrics, row, strict=True)) for split, row in scored}

    @property
    def by_class(self) -> pd.DataFrame:
        """Precision, recall and F1 from `confusion`. A class never predicted has NaN precision."""
        assert self.confusion is not None
        true = self.confusion.sum(axis=1)
        right = pd.Series({name: self.confusion.at[name, name] for name in true.index})
        named = self.confusion.sum()[true.index]
        return pd.DataFrame(
            {"precision": right / named, "recall": right / true, "f1": 2 * right / (named + true)}
        )

    def rank(self, rank: int) -> float:
        assert self.matches
        return self.matches[min(rank, len(self.matches)) - 1]


class Layouts:
    """Keeps the last layouts. A task's cells share them, and they are most of the work."""

    def __init__(self, numeric: bool = False) -> None:
        self._numeric, self._known = numeric, dict[tuple[int, bool], tuple[pa.Table, Layout]]()

    def of(self, rows: pa.Table, fixed: bool) -> Layout:
        keys = rows.select([name for name in (*KEYS, "seed") if name in rows.column_names])
        name = len(rows), fixed  # random models have more rows than the others
        if name not in self._known or not self._known[name][0].equals(keys):
            table = keys.to_pandas(use_threads=False, ignore_metadata=True)
            self._known = dict(list(self._known.items())[-1:])
            self._known[name] = keys, Layout(table, fixed, self._numeric)
        return self._known[name][1]


def row_weights(rows: pd.DataFrame, metric: Metric) -> Array:
    return sample_weights(encode(rows["subject"])[0], encode(rows["label"])[0], metric)
