"""What a study of this size can detect, and what would sharpen it."""

from dataclasses import replace
from typing import NamedTuple

from gaitray.stats.comparison import Interval
from gaitray.stats.variance import Noise, Part, Variance


class Plan(NamedTuple):
    """The smallest true difference that one test would detect with the given power."""

    detectable: float
    with_twice_the_subjects: float
    with_twice_the_repeats: float
    with_twice_the_seeds: float

    @property
    def advice(self) -> str:
        sizes = {"more subjects": self[1], "more seeds": self[3], "more repeats": self[2]}
        return min(sizes, key=sizes.__getitem__)


def plan(interval: Interval, power: float = 0.8, random: bool = True) -> Plan:
    """Estimates what a study could detect, now and if it were larger in one way.

    Args:
        interval: A tested comparison's `procedure` or `cohort`.
        power: The wanted chance of finding the difference.
        random: Whether either side depends on its seed. With one seed on each split, all the spread
            among the fits is then put down to seeds, so what more would bring is an upper bound.
    """

    def detectable(variance: Variance) -> float:
        imagined = replace(interval, variance=variance)
        return imagined.half_width(interval.alpha / 2) + imagined.half_width(1 - power)

    now = interval.variance
    noise = interval.noise or Noise(0, random * now.seeds.variance, random * now.training.variance)
    # More people steady the fits as well, except in what their seeds decide.
    subjects = Variance(
        _halved(now.subjects),
        _less(now.seeds, now.seeds.variance - noise.seeds),
        _less(now.training, now.training.variance - noise.training),
        now.least_error / 2,
    )
    repeats = now._replace(
        seeds=_halved(now.seeds), training=now.training._replace(df=2 * now.training.df)
    )
    seeds = Variance._make([*map(_less, now.parts, noise), now.least_error])
    larger = subjects, repeats, repeats if interval.fixed_split else seeds
    # Shrinking one part can cost degrees of freedom, but a larger study knows no less.
    today = detectable(now)
    return Plan(today, *(min(today, detectable(variance)) for variance in larger))


def _less(part: Part, halved: float) -> Part:
    """Halves so much of a part."""
    return Part(part.variance - halved / 2, part.df)


def _halved(part: Part) -> Part:
    return Part(part.variance / 2, part.df * 2)
