"""The result of a test, and the words for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

import numpy as np
from scipy.special import stdtr, stdtrit

from gaitray.stats.variance import Noise, Variance

Scope = Literal["procedure", "cohort"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
HOLDS: dict[Scope, str] = {
    "procedure": "holds for new cohorts",
    "cohort": "holds for models trained on this cohort",
}
NOT_SHOWN = "not shown"
NOT_TESTED = "not tested"


@dataclass(frozen=True, repr=False)
class Interval:
    """Student's t interval at level `1 - alpha`, and the two-sided p-value against zero."""

    estimate: float
    variance: Variance
    alpha: float = 0.05
    noise: Noise | None = None  # known under cross-validation with several seeds
    fixed_split: bool = False

    @cached_property
    def error(self) -> float:
        return max(self.variance.total().variance ** 0.5, self.variance.least_error)

    @cached_property
    def df(self) -> float:
        return max(self.variance.total().df, 1.0)

    def half_width(self, tail: float) -> float:
        """The distance from the estimate that leaves the probability `tail` on one side."""
        return float(stdtrit(self.df, 1 - tail)) * self.error

    def p_above(self, bound: float) -> float:
        """The one-sided p-value of the claim that the true value exceeds `bound`."""
        return float(stdtr(self.df, (bound - self.estimate) / self.error))

    @property
    def p(self) -> float:
        return float(2 * stdtr(self.df, -abs(self.estimate) / self.error))

    @property
    def low(self) -> float:
        return self.estimate - self.half_width(self.alpha / 2)

    @property
    def high(self) -> float:
        return self.estimate + self.half_width(self.alpha / 2)

    def __repr__(self) -> str:
        return f"Interval(low={self.low:.4f}, high={self.high:.4f}, p={self.p:.3g})"


@dataclass(frozen=True)
class Comparison:
    """The result of a test. A scope that was not tested is None; if neither was, see `reason`.

    `procedure` asks whether the result would hold with new subjects, splits and seeds; `cohort`,
    whether it would hold on new subjects for models trained on these.
    """

    estimate: float
    procedure: Interval | None = None
    cohort: Interval | None = None
    reason: str = ""
    alpha: float = field(default=0.05, repr=False)

    def scope(self, name: Scope) -> Interval | None:
        return self.procedure if name == "procedure" else self.cohort

    @property
    def verdict(self) -> str:
        """For this comparison alone; correct a family with `holm` first."""
        procedure, cohort = (found.p if found else None for found in map(self.scope, SCOPES))
        return verdict(procedure, cohort, self.alpha)


def verdict(procedure_p: float | None, cohort_p: float | None, alpha: float = 0.05) -> str:
    """Words the result of a test.

    Args:
        procedure_p, cohort_p: Each scope's p-value, or None if it was not tested.
        alpha: The significance level.
    """
    if cohort_p is None:
        return NOT_TESTED
    if procedure_p is not None and procedure_p <= alpha:
        return HOLDS["procedure"]
    return HOLDS["cohort"] if cohort_p <= alpha else NOT_SHOWN


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjusts a family's `p_values` by Holm's method. An untested one (None) counts, as p = 1."""
    # Not statsmodels' `multipletests`: its import and its garbage collection are slow.
    raw = np.array([1.0 if p is None else p for p in p_values])
    order = np.argsort(raw, kind="stable")
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(max=1)
    return [None if p is None else float(q) for p, q in zip(p_values, adjusted, strict=True)]
