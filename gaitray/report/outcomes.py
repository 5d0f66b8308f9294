"""The planned comparisons, tested and corrected family by family."""

from collections.abc import Sequence
from dataclasses import dataclass

from gaitray import stats
from gaitray.report.grid import Grid, Terms, grouped
from gaitray.report.questions import RECOVERED, Planned, planned
from gaitray.stats.comparison import HOLDS, SCOPES, Scope

WITHIN_MARGIN = "recovered for models trained on this cohort"


@dataclass(frozen=True)
class Tested:
    """One member of a family."""

    comparison: stats.Comparison | None  # None while a cell has no predictions
    p: dict[Scope, float | None]
    adjusted: dict[Scope, float | None]
    verdict: str
    reason: str  # why it was not tested

    @property
    def shown(self) -> bool:
        return self.verdict in (*HOLDS.values(), WITHIN_MARGIN)

    @property
    def explained(self) -> str:
        return ": ".join(filter(None, [self.verdict, self.reason]))

    @property
    def estimate(self) -> float | None:
        return self.comparison.estimate if self.comparison else None

    def scope(self, name: Scope) -> stats.Interval | None:
        return self.comparison.scope(name) if self.comparison else None

    @property
    def interval(self) -> stats.Interval | None:
        """In the scope of the verdict; where nothing is shown, in the widest one tested."""
        narrow = self.verdict == HOLDS["cohort"] or self.p["procedure"] is None
        return self.scope("cohort" if narrow else "procedure")


@dataclass(frozen=True)
class Outcome(Tested):
    planned: Planned
    family_size: int


def outcomes(grid: Grid) -> list[Outcome]:
    found = []
    for members in grouped(planned(grid), lambda one: one.family).values():
        margin = grid.record.margin if members[0].question == RECOVERED else None
        tests = run_family(grid, [one.terms for one in members], margin)
        found += [
            Outcome(**vars(tested), planned=one, family_size=len(members))
            for one, tested in zip(members, tests, strict=True)
        ]
    return found


def run_family(grid: Grid, family: Sequence[Terms], margin: float | None = None) -> list[Tested]:
    """Against zero, or with a `margin` for non-inferiority. An unfinished member has p = 1."""
    comparisons = [grid.test(terms) for terms in family]
    unfinished = [grid.incomplete(cell for cell, _ in terms) for terms in family]
    raw: list[dict[Scope, float | None]] = [
        dict.fromkeys(SCOPES, 1.0) if why or not comparison else _p_values(comparison, margin)
        for comparison, why in zip(comparisons, unfinished, strict=True)
    ]
    corrected = {scope: stats.holm([p[scope] for p in raw]) for scope in SCOPES}
    tests = []
    for i, (comparison, why) in enumerate(zip(comparisons, unfinished, strict=True)):
        adjusted = {scope: corrected[scope][i] for scope in SCOPES}
        reason = why or (comparison.reason if comparison else "")
        cohort_p = None if reason else adjusted["cohort"]
        verdict = stats.verdict(adjusted["procedure"], cohort_p, grid.record.alpha)
        if margin is not None and verdict == HOLDS["cohort"]:
            verdict = WITHIN_MARGIN
        tests.append(Tested(comparison, raw[i], adjusted, verdict, reason))
    return tests


def _p_values(comparison: stats.Comparison, margin: float | None) -> dict[Scope, float | None]:
    if margin is None:
        return {scope: found.p if (found := comparison.scope(scope)) else None for scope in SCOPES}
    recovery = stats.non_inferiority(comparison, margin)
    return {"procedure": None, "cohort": recovery.p if recovery else None}
