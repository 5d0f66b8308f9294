"""Questions that take more than a test against zero."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

from gaitray.stats.arm import Arm, contrast
from gaitray.stats.comparison import SCOPES, Comparison, Scope, holm


class Worst(NamedTuple):
    candidates: list[str]  # a confidence set, lowest accuracy first
    named: str | None  # the one shown to be worse than every other


class NonInferiority(NamedTuple):
    p: float
    smallest_margin: float  # the narrowest margin that this comparison alone supports


def worst(arms: Mapping[str, Arm | None], alpha: float = 0.05) -> dict[Scope, Worst]:
    """Which of two or more arms is least accurate? An untested one (None) is never ruled out."""
    present = {name: arm for name, arm in arms.items() if arm}
    names = sorted(
        arms, key=lambda name: (round(present[name].accuracy, 12) if name in present else 2, name)
    )
    tests = {
        (lower, higher): contrast([present[higher], present[lower]], (1, -1), alpha)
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


def non_inferiority(comparison: Comparison, margin: float = 0.05) -> NonInferiority | None:
    """Is `a` less than `margin` below `b`? One-sided, in the `cohort` scope; None if refused."""
    cohort = comparison.cohort
    if cohort is None:
        return None
    supported = cohort.half_width(comparison.alpha) - cohort.estimate
    return NonInferiority(cohort.p_above(-margin), max(supported, 0.0))


def dependence(
    differences: Sequence[Comparison | None], margin: float = 0.05
) -> Literal["independent", "dependent", "inconclusive"]:
    """Does an effect depend on the model? From a family of differences of differences.

    Independence needs every `cohort` interval at level `1 - 2 alpha` to lie within the margin.
    """
    found = [difference.cohort if difference else None for difference in differences]
    if found and all(f and abs(f.estimate) + f.half_width(f.alpha) < margin for f in found):
        return "independent"
    adjusted = holm([f.p if f else None for f in found])
    if any(f and p is not None and p <= f.alpha for f, p in zip(found, adjusted, strict=True)):
        return "dependent"
    return "inconclusive"
