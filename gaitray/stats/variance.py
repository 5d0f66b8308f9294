"""How far a cross-validated mean would move with new subjects, seeds and training sets."""

from typing import NamedTuple

import numpy as np

from gaitray.arrays import Array

_ROUNDING = 1e-20  # a variance below this is zero


class Part(NamedTuple):
    variance: float
    df: float


NO_PART = Part(0.0, 1.0)


class Noise(NamedTuple):
    """How much of each part of a `Variance` comes from the seeds of the fits."""

    subjects: float
    seeds: float
    training: float


class Variance(NamedTuple):
    subjects: Part
    seeds: Part
    training: Part
    least_error: float  # one subject's weight: no estimate is surer than that

    @property
    def parts(self) -> list[Part]:
        return [self.subjects, self.seeds, self.training]

    def total(self) -> Part:
        return _pool(self.parts, self.subjects.df)


def variances(
    share: Array, weight: Array, stratum: Array, fold: Array | None, scale: float = 1.0
) -> tuple[Variance | None, Variance]:
    """The `procedure` and `cohort` variances; a fixed split (no `fold`) has only the second.

    `share[repeat, subject]` sums over subjects to the repeat's estimate. `weight[subject]` sums
    to 1, and `fold` is shaped as `share`. `scale` is what a wrong answer costs.
    """
    repeats = len(share)
    size = np.bincount(stratum)
    mean = share.mean(axis=0)
    by_stratum = size / (size - 1) * np.bincount(stratum, _centred(mean, stratum) ** 2)
    subjects = _pool(list(map(Part, by_stratum, size - 1)), size.sum() - len(size))
    seeds = Part(share.sum(axis=1).var(ddof=1) / repeats, repeats - 1) if repeats > 1 else NO_PART
    least = scale * float(weight.max())
    if fold is None:
        # Probes are mostly all right or all wrong, and a few such subjects that agree by chance
        # pass the plain t-test too often. Half of one more extreme subject prevents that.
        padded = Part(subjects.variance + np.abs(mean).max() ** 2 / 2, subjects.df)
        return None, Variance(padded, seeds, NO_PART, least)

    folds = int(fold.max()) + 1
    between, within = _model_spread(share - mean, weight, stratum, fold)
    training = Part(
        (folds - 1) ** 2 / folds * max(between - within / 2, 0), (repeats - 1) * (folds - 1) / 2
    )
    widened = Part(subjects.variance + min(subjects.variance, between / 2), subjects.df)
    return Variance(subjects, seeds, training, least), Variance(widened, seeds, NO_PART, least)


def with_covariance(variance: Variance) -> Variance:
    """Allows for a subject who sways the estimate alike when tested and when trained on.

    Errors move smoothly with the training set, so that this is large. It gets its upper bound.
    """
    bound = (variance.subjects.variance * variance.training.variance) ** 0.5
    subjects, training = (Part(v + bound, df) for v, df in (variance.subjects, variance.training))
    return variance._replace(subjects=subjects, training=training)


def _model_spread(
    residual: Array, weight: Array, stratum: Array, fold: Array
) -> tuple[float, float]:
    """How much the models of a repeat differ, and how much of that their test subjects explain."""
    repeats, folds = len(fold), int(fold.max()) + 1
    size = np.bincount(stratum)
    strata, weights = np.tile(stratum, repeats), np.tile(weight, repeats)
    split = (np.arange(repeats)[:, None] * folds + fold).ravel()
    by_model = np.bincount(split, residual.ravel()) / np.bincount(split, weights)
    between = by_model.reshape(repeats, folds).var(axis=1, ddof=1).sum() / (repeats - 1)
    squares = np.bincount(strata, _centred(residual.ravel(), split * len(size) + strata) ** 2)
    within = folds * (size * squares / (size - folds)).sum() / (repeats - 1)
    return between, within


def _centred(values: Array, group: Array) -> Array:
    return values - np.bincount(group, values)[group] / np.bincount(group)[group]


def _pool(parts: list[Part], df_if_zero: float) -> Part:
    """The sum of independent variances, with Satterthwaite's degrees of freedom."""
    total = float(sum(part.variance for part in parts))
    if total < _ROUNDING:
        return Part(0.0, float(df_if_zero))
    return Part(total, float(total**2 / sum(part.variance**2 / part.df for part in parts)))
