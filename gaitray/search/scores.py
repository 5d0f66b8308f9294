"""How well a candidate did on held-out subjects, kept by subject so that its noise is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gaitray.arrays import Array

MOST_GROUPS = 32  # a stratum's subjects are pooled into this many, which bounds a score's size


@dataclass(frozen=True)
class Score:
    """What each subject weighs, and adds to two measures. Higher is better in both."""

    weights: list[float]  # they sum to 1
    values: list[float]  # of what is reported, such as balanced accuracy
    signals: list[float]  # of what tells candidates apart long before their values differ
    strata: list[int]  # subjects are compared within these, such as their classes
    chance: Sequence[float] = ()  # the value and the signal of a model that has learned nothing

    @classmethod
    def of(
        cls,
        values: Array,
        signals: Array,
        subject: Array,
        weights: Array | None = None,
        chance: Sequence[float] = (),
        strata: Array | int = 0,
    ) -> Self:
        """Sums each sample's measures by subject. By default, subjects count equally."""
        subject = np.unique(subject, return_inverse=True)[1]
        weights = 1 / np.bincount(subject)[subject] if weights is None else weights
        pools = MOST_GROUPS * strata + subject % MOST_GROUPS
        pools, group = np.unique(pools, return_inverse=True)
        parts = (weights * part / weights.sum() for part in (1, values, signals))
        # Rounded, so that equal scores are equal in whatever order they were summed.
        total, value, signal = (np.bincount(group, part).round(12).tolist() for part in parts)
        return cls(total, value, signal, (pools // MOST_GROUPS).tolist(), chance)

    @property
    def value(self) -> float:
        return round(sum(self.values), 9)

    @property
    def signal(self) -> float:
        return round(sum(self.signals), 9)

    @property
    def above_chance(self) -> bool:
        """Whether either measure is over two standard errors above an untrained model's."""
        measures = zip(np.array([self.values, self.signals]), self.chance, strict=False)
        return not self.chance or any(
            shares.sum() - chance > 2 * self.standard_error(shares) + 1e-9
            for shares, chance in measures
        )

    def standard_error(self, shares: Array) -> float:
        """Estimates the error of a sum of these subjects' shares. One subject tells nothing."""
        stratum, sizes = np.unique(self.strata, return_inverse=True, return_counts=True)[1:]
        if sizes.min() < 2:
            stratum, sizes = 0 * stratum, np.array([len(stratum)])
        means = np.bincount(stratum, shares) / np.bincount(stratum, self.weights)
        squares = np.bincount(stratum, (shares - means[stratum] * self.weights) ** 2)
        return float(np.sqrt(squares @ (sizes / (sizes - 1)))) if len(shares) > 1 else np.inf


def class_score(probabilities: Array, classes: Array, truth: Array, subject: Array) -> Score:
    """Measures balanced accuracy, with the negative Brier score as its signal.

    A slow starter names one class for everybody, but its probabilities already lean the right way.
    """
    from gaitray.stats.design import sample_weights

    weights = sample_weights(subject, np.unique(truth, return_inverse=True)[1], "balanced_accuracy")
    brier = np.square(probabilities - (classes == truth[:, None]), dtype=float).sum(1)
    right, unknown = classes[probabilities.argmax(1)] == truth, ~np.isin(truth, classes)
    guess = weights[~unknown].sum() / len(classes)  # what equal probabilities give the truth
    chance = [guess, 2 * guess - 1 / len(classes) - 1]
    one_class_each = len(set(zip(subject, truth, strict=True))) == len(set(subject))
    return Score.of(right, -brier - unknown, subject, weights, chance, truth * one_class_each)


def mean_score(scores: Sequence[Score]) -> Score:
    """Averages scores of the same subjects."""
    values, signals = np.mean([(s.values, s.signals) for s in scores], axis=0).tolist()
    return replace(scores[0], values=values, signals=signals)


def pooled_score(scores: Sequence[Score]) -> Score:
    """Joins scores of different subjects, such as those of inner folds."""
    parts = np.hstack([(s.weights, s.values, s.signals) for s in scores]) / len(scores)
    weights, values, signals = parts.tolist()
    # Each fold's model leans to classes of its own, which says nothing about its subjects.
    strata = [len(scores) * one + n for n, score in enumerate(scores) for one in score.strata]
    return Score(weights, values, signals, strata, np.mean([s.chance for s in scores], 0).tolist())
