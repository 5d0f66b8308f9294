"""One side of a comparison, and the test of any weighted sum of sides."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import hypot
from typing import Any

import numpy as np
from scipy.special import stdtrit

from gaitray.arrays import Array
from gaitray.errors import InputError, unknown
from gaitray.stats.comparison import Comparison, Interval, Scope
from gaitray.stats.design import ALL_METRICS, Design, Metric, sample_weights
from gaitray.stats.variance import Noise, Part, Variance, variances, with_covariance


@dataclass(frozen=True, eq=False)
class Arm:
    """One model's out-of-fold correctness under one treatment or, for `mae`, its errors."""

    correct: Array  # [repeat, sample], averaged over seeds; NaN where a prediction is missing
    design: Design
    metric: Metric = "balanced_accuracy"
    withheld: str = ""  # the caller's own reason not to test it
    fits: Array | None = None  # [repeat, seed, sample], if there are several seeds
    incomparable: str = ""  # a reason not to test it against others, though it has an interval

    def __post_init__(self) -> None:
        if self.metric not in ALL_METRICS:
            raise InputError(unknown("metric", self.metric, ALL_METRICS))

    @property
    def by_seed(self) -> Array:
        return self.correct[:, None] if self.fits is None else self.fits

    @cached_property
    def refusal(self) -> str:
        missing = "predictions are missing" if np.isnan(self.by_seed).any() else ""
        return self.withheld or missing or self.design.refusal

    @cached_property
    def accuracy(self) -> float:
        """The arm's metric, over the predictions that it has."""
        seen = ~np.isnan(self.correct).all(axis=0)
        design = self.design
        weights = design.weights[self.metric]
        if not seen.all():
            weights = sample_weights(design.subject[seen], design.label[seen], self.metric)
        means = np.nanmean(self.correct[:, seen], axis=0, dtype=float)
        return float(np.average(means, weights=weights))

    @property
    def scope(self) -> Scope:
        """The widest scope that the design supports."""
        return "cohort" if self.design.fold is None else "procedure"

    def by_split(self) -> Array:
        """Returns `[repeat, fold]`: the metric on each split, or NaN without predictions."""
        fold = self.design.fold
        fold = np.zeros(self.correct.shape, int) if fold is None else fold
        weights = np.where(np.isnan(self.correct), 0, self.design.split_weights[self.metric])
        member = fold[:, None] == np.arange(fold.max() + 1)[:, None]  # [repeat, fold, sample]
        right = np.einsum("rks,rs->rk", member, weights * np.nan_to_num(self.correct))
        with np.errstate(invalid="ignore"):
            return right / np.einsum("rks,rs->rk", member, weights)

    def interval(self, alpha: float = 0.05) -> tuple[float, float] | None:
        """Returns bounds on `accuracy` at level `1 - alpha`, in the arm's `scope`."""
        if self.refusal:
            return None
        # Centred, or subjects that merely weigh differently would seem to disagree.
        procedure, cohort = _variances(self.shares - self.accuracy * self.subject_weight, self)
        bounds = self._logarithmic if self.metric == "mae" else self._wilson
        return bounds(procedure or cohort, alpha)

    def _logarithmic(self, spread: Variance, alpha: float) -> tuple[float, float]:
        """Errors are skewed and never negative: Student's interval is centred on a log scale."""
        reach = Interval(self.accuracy, spread, alpha).half_width(alpha / 2)
        middle = hypot(self.accuracy, reach)
        return middle - reach, middle + reach

    def _wilson(self, spread: Variance, alpha: float) -> tuple[float, float]:
        p, size = min(self.accuracy, 1.0), self.design.effective_size[self.metric]
        # A model that names one class for everybody varies in nothing, though another cohort's
        # model would do better. So subjects count for no less than a coin each.
        subjects = Part(max(spread.subjects.variance, p * (1 - p) / size), spread.subjects.df)
        variance, df = spread._replace(subjects=subjects).total()
        if variance:
            size = p * (1 - p) / variance
        k = float(stdtrit(max(df, 1), 1 - alpha / 2)) ** 2 / size
        reach = (k * p * (1 - p) + k**2 / 4) ** 0.5
        return max((p + k / 2 - reach) / (1 + k), 0.0), min((p + k / 2 + reach) / (1 + k), 1.0)

    @cached_property
    def shares(self) -> Array:
        """`[repeat, seed, subject]`: what each subject adds to each fit's accuracy."""
        weights, subject = self.design.weights[self.metric], self.design.subject
        return np.array([[np.bincount(subject, weights * r) for r in own] for own in self.by_seed])

    @property
    def share(self) -> Array:
        """`[repeat, subject]`: `shares`, averaged over the seeds."""
        return self.shares.mean(axis=1)

    @cached_property
    def subject_weight(self) -> Array:
        return np.bincount(self.design.subject, self.design.weights[self.metric])


def contrast(arms: Sequence[Arm], signs: Sequence[float], alpha: float = 0.05) -> Comparison:
    """Tests a weighted sum of arms.

    Args:
        arms: Arms with the same samples, folds and metric.
        signs: Each one's weight: `(1, -1)` for a difference, `(1, -1, -1, 1)` for two's.
        alpha: The significance level.
    """
    terms = list(zip(signs, arms, strict=True))
    # Rounded, so that a tie is exactly zero in any order.
    estimate = round(sum(sign * arm.accuracy for sign, arm in terms), 14) + 0.0
    reasons = [arm.withheld for arm in arms] + [arm.refusal for arm in arms]
    reasons += [arm.incomparable for arm in arms]
    if len({(arm.design, arm.correct.shape, arm.metric) for arm in arms}) > 1:
        reasons.append("the two sides differ in their folds, samples or metric")
    # A model with one fit has no randomness, so that fit stands for every seed.
    if len({arm.by_seed.shape[1] for arm in arms} - {1}) > 1:
        reasons.append("the two sides differ in their numbers of seeds")
    if any(reasons):
        return Comparison(estimate, reason=next(filter(None, reasons)), alpha=alpha)
    shares: Any = sum(sign * arm.shares for sign, arm in terms)
    procedure, cohort = (
        Interval(estimate, variance, alpha, noise, arms[0].design.fold is None)
        if variance
        else None
        for variance, noise in zip(
            _variances(shares, arms[0]), _noise(shares, arms[0]), strict=True
        )
    )
    return Comparison(estimate, procedure, cohort, alpha=alpha)


def _variances(shares: Array, like: Arm) -> tuple[Variance | None, Variance]:
    """Averages over seeds. But on a fixed split, every fit is a repeat."""
    design = like.design
    share = shares.reshape(-1, shares.shape[2]) if design.fold is None else shares.mean(axis=1)
    layout = like.subject_weight, design.stratum, design.subject_fold, design.scale
    procedure, cohort = variances(share, *layout)
    return with_covariance(procedure) if procedure and like.metric == "mae" else procedure, cohort


def _noise(shares: Array, like: Arm) -> list[Noise | None]:
    """Finds, in each scope, how much of each part of the variance more seeds would average away.

    A part is `a + b / seeds`, so its values with one seed and with all of them give `b`.
    """
    seeds, found = shares.shape[1], list[Noise | None]()
    if seeds == 1 or like.design.fold is None:
        return [None, None]
    singly = [_variances(shares[:, [seed]], like) for seed in range(seeds)]
    for scope, whole in enumerate(_variances(shares, like)):
        now, *single = (
            [p.variance for p in v.parts] for v in (whole, *(s[scope] for s in singly)) if v
        )
        found.append(Noise(*((np.mean(single, axis=0) - now) / (seeds - 1)).clip(0, now)))
    return found
