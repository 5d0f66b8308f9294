"""One side of a comparison, and the test of any weighted sum of sides."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from gaitray.arrays import Array
from gaitray.errors import InputError, unknown
from gaitray.stats.comparison import Comparison, Interval, Scope
from gaitray.stats.design import METRICS, Design, Metric, sample_weights
from gaitray.stats.variance import Part, Variance, variances


@dataclass(frozen=True, eq=False)
class Arm:
    """The out-of-fold correctness of one model under one treatment."""

    correct: Array  # [repeat, sample]; NaN where a prediction is missing
    design: Design
    metric: Metric = "balanced_accuracy"
    withheld: str = ""  # the caller's own reason not to test it

    def __post_init__(self) -> None:
        if self.metric not in METRICS:
            raise InputError(unknown("metric", self.metric, METRICS))

    @cached_property
    def refusal(self) -> str:
        missing = "predictions are missing" if np.isnan(self.correct).any() else ""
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
        """Returns Wilson's bounds on `accuracy` at level `1 - alpha`, in the arm's `scope`."""
        if self.refusal:
            return None
        p, size = min(self.accuracy, 1.0), self.design.effective_size[self.metric]
        # Centred, or subjects that merely weigh differently would seem to disagree.
        procedure, cohort = _variances(self.share - p * self.subject_weight, self)
        spread = procedure or cohort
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
    def share(self) -> Array:
        """`[repeat, subject]`: what each subject adds to each repeat's accuracy."""
        weights = self.design.weights[self.metric]
        return np.stack([np.bincount(self.design.subject, weights * row) for row in self.correct])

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
    if len({(arm.design, arm.correct.shape, arm.metric) for arm in arms}) > 1:
        reasons.append("the two sides differ in their folds, samples or metric")
    if any(reasons):
        return Comparison(estimate, reason=next(filter(None, reasons)), alpha=alpha)
    share = np.sum([sign * arm.share for sign, arm in terms], axis=0)
    procedure, cohort = _variances(share, arms[0])
    return Comparison(
        estimate,
        Interval(estimate, procedure, alpha) if procedure else None,
        Interval(estimate, cohort, alpha),
        alpha=alpha,
    )


def _variances(share: Array, like: Arm) -> tuple[Variance | None, Variance]:
    return variances(share, like.subject_weight, like.design.stratum, like.design.subject_fold)
