"""What is kept of one cell's predictions once its task has scored them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gaitray.arrays import Array
from gaitray.stats import Arm
from gaitray.stats.design import METRICS, Metric, encode, sample_weights


@dataclass(frozen=True)
class Scores:
    """The scores of a cell, whole or partial. A task may add to them, or give other metrics."""

    arm: Arm  # the predictions under the metric that is tested
    splits: list[tuple[int, int]]  # the repeat and fold of each split that has predictions
    confusion: pd.DataFrame | None = None  # [true, predicted] shares, weighted as accuracy is
    matches: list[float] | None = None  # the share of probes right within rank 1, 2, ...

    @property
    def overall(self) -> dict[str, float]:
        """Each metric by name, over all the predictions."""
        return {name: replace(self.arm, metric=name).accuracy for name in METRICS}

    @property
    def by_split(self) -> dict[tuple[int, int], dict[str, float]]:
        """Each metric by name, for each repeat and fold."""
        values = np.stack([replace(self.arm, metric=name).by_split() for name in METRICS], -1)
        scored = zip(self.splits, values[~np.isnan(values[..., 0])].tolist(), strict=True)
        return {split: dict(zip(METRICS, row, strict=True)) for split, row in scored}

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


def row_weights(rows: pd.DataFrame, metric: Metric) -> Array:
    return sample_weights(encode(rows["subject"])[0], encode(rows["label"])[0], metric)
