"""What a study of this size can detect, and what would sharpen it."""

from dataclasses import replace
from typing import NamedTuple

from gaitray.stats.comparison import Interval
from gaitray.stats.variance import Part, Variance


class Plan(NamedTuple):
    """The smallest true difference that one test would detect with the given power."""

    detectable: float
    with_twice_the_subjects: float
    with_twice_the_repeats: float

    @property
    def advice(self) -> str:
        more_subjects = self.with_twice_the_subjects <= self.with_twice_the_repeats
        return "more subjects" if more_subjects else "more repeats"


def plan(interval: Interval, power: float = 0.8) -> Plan:
    """Estimates what a study could detect. The variance among training sets is taken to stay.

    Args:
        interval: A tested comparison's `procedure` or `cohort`.
        power: The wanted chance of finding the difference.
    """

    def detectable(variance: Variance) -> float:
        imagined = replace(interval, variance=variance)
        return imagined.half_width(interval.alpha / 2) + imagined.half_width(1 - power)

    now = interval.variance
    larger = (
        now._replace(subjects=_halved(now.subjects), least_error=now.least_error / 2),
        now._replace(
            seeds=_halved(now.seeds), training=now.training._replace(df=2 * now.training.df)
        ),
    )
    # Shrinking one part can cost degrees of freedom, but a larger study knows no less.
    today = detectable(now)
    return Plan(today, *(min(today, detectable(variance)) for variance in larger))


def _halved(part: Part) -> Part:
    return Part(part.variance / 2, part.df * 2)
