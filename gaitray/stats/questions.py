"""Questions that take more than a test against zero."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from math import inf
from typing import Literal, NamedTuple

from gaitray.stats.arm import Arm, contrast
from gaitray.stats.comparison import SCOPES, Comparison, Scope, holm


class Worst(NamedTuple):
    candidates: list[str]  # a confidence set, lowest accuracy first
    named: str | None  # the one significantly worse than every other


class NonInferiority(NamedTuple):
    p: float
    smallest_margin: float  # the narrowest margin that this comparison alone supports


def worst(
    arms: Mapping[str, Arm | None], alpha: float = 0.05, better: int = 1
) -> dict[Scope, Worst]:
    """Finds which of two or more arms may be the worst, in each scope.

    Args:
        arms: The arms by name. An untested one (None) is never ruled out.
        alpha: The significance level.
        better: 1 if a higher score is better, -1 if a lower one is.
    """
    present = {name: arm for name, arm in arms.items() if arm}
    merit = {name: round(better * arm.accuracy, 12) for name, arm in present.items()}
    names = sorted(arms, key=lambda name: (merit.get(name, inf), name))
    tests = {
        (lower, higher): contrast([present[higher], present[lower]], (better, -better), alpha)
        for lower, higher in combinations(names[: len(present)], 2)
    }
    answers = {}
    for scope in SCOPES:
        p = {pair: found.p_above(0) for pair, test in tests.items() if (found := test.scope(scope))}
        spared = {higher for (_, higher), value in p.items() if value <= alpha / (len(names) - 1)}
        alone = all(p.get((names[0], other), 1.0) <= alpha / 2 for other in names[1:])
        answers[scope] = Worst(
            [name for name in names if name not in spared], names[0] if alone else None
        )
    return answers


def non_inferiority(
    comparison: Comparison, margin: float = 0.05, better: int = 1
) -> NonInferiority | None:
    """Tests whether `a` is less than `margin` worse than `b`: one-sided, in the `cohort` scope.

    Args:
        comparison: `a` minus `b`. If it was refused, None is returned.
        margin: The loss that counts as none.
        better: As for `worst`.
    """
    cohort = comparison.cohort
    if cohort is None:
        return None
    cohort = replace(cohort, estimate=better * cohort.estimate)
    supported = cohort.half_width(comparison.alpha) - cohort.estimate
    return NonInferiority(cohort.p_above(-margin), max(supported, 0.0))


def dependence(
    differences: Sequence[Comparison | None], margin: float = 0.05
) -> Literal["independent", "dependent", "inconclusive"]:
    """Tests whether an effect depends on the model.

    Args:
        differences: A family of differences of differences; None for an unfinished one.
        margin: Independence needs every `cohort` interval at level `1 - 2 alpha` within this.
    """
    found = [difference.cohort if difference else None for difference in differences]
    if found and all(f and abs(f.estimate) + f.half_width(f.alpha) < margin for f in found):
        return "independent"
    adjusted = holm([f.p if f else None for f in found])
    if any(f and p is not None and p <= f.alpha for f, p in zip(found, adjusted, strict=True)):
        return "dependent"
    return "inconclusive"
