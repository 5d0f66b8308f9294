"""How well a candidate did on held-out subjects, kept by subject so that its noise is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitray.arrays import Array

MOST_GROUPS = 64  # more subjects are pooled into this many groups, which bounds a score's size


@dataclass(frozen=True)
class Score:
    """What each subject weighs, and adds to two measures. Higher is better in both."""

    weights: list[float]  # they sum to 1
    values: list[float]  # of what is reported, such as balanced accuracy
    signals: list[float]  # of what tells candidates apart long before their values differ
    chance: Sequence[float] = ()  # the value and the signal of a model that has learned nothing

    @classmethod
    def of(
        cls,
        values: Array,
        signals: Array,
        subject: Array,
        weights: Array | None = None,
        chance: Sequence[float] = (),
    ) -> Self:
        """Sums each sample's measures by subject. By default, subjects count equally."""
        group = np.unique(subject, return_inverse=True)[1]
        weights = 1 / np.bincount(group)[group] if weights is None else weights
        parts = (weights * part / weights.sum() for part in (1, values, signals))
        # Rounded, so that equal scores are equal in whatever order they were summed.
        total, value, signal = (np.bincount(group % MOST_GROUPS, p).round(12) for p in parts)
        return cls(total.tolist(), value.tolist(), signal.tolist(), chance)

    @property
    def value(self) -> float:
        return round(sum(self.values), 9)

    @property
    def signal(self) -> float:
        return round(sum(self.signals), 9)

    @property
    def above_chance(self) -> bool:
        """Whether either measure is over two standard errors above an untrained model's."""
        return not self.chance or any(
            shares.sum() - chance > 2 * standard_error(shares, self.weights) + 1e-9
            for shares, chance in zip(
                np.array([self.values, self.signals]), self.chance, strict=True
            )
        )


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
    return Score.of(right, -brier - unknown, subject, weights, chance)


def mean_score(scores: Sequence[Score]) -> Score:
    """Averages scores of the same subjects."""
    parts = np.mean([(s.weights, s.values, s.signals) for s in scores], axis=0).tolist()
    return Score(parts[0], parts[1], parts[2], scores[0].chance)


def pooled_score(scores: Sequence[Score]) -> Score:
    """Joins scores of different subjects, such as those of inner folds."""
    parts = (np.hstack([(s.weights, s.values, s.signals) for s in scores]) / len(scores)).tolist()
    return Score(parts[0], parts[1], parts[2], np.mean([s.chance for s in scores], axis=0).tolist())


def standard_error(shares: Array, weights: Sequence[float]) -> float:
    """Estimates the error of a sum of subjects' shares. One subject alone tells nothing."""
    count, centred = len(shares), shares - shares.sum() * np.array(weights)
    return float(np.sqrt(count / (count - 1) * (centred**2).sum())) if count > 1 else np.inf
