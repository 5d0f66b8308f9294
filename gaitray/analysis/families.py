"""The planned comparisons, tested and corrected family by family."""

from dataclasses import dataclass

from gaitray import stats
from gaitray.analysis.grid import Grid, Terms, grouped
from gaitray.analysis.questions import RECOVERED, Planned, planned
from gaitray.cell import Cell
from gaitray.stats.comparison import HOLDS, SCOPES, Scope

WITHIN_MARGIN = "recovered for models trained on this cohort"
_SCOPE_OF: dict[str, Scope] = {text: scope for scope, text in HOLDS.items()}
_SCOPE_OF[WITHIN_MARGIN] = "cohort"


@dataclass(frozen=True, eq=False)
class Verdict:
    """The answer to one question: a row of verdicts.csv, or as a `Test` of comparisons.csv."""

    question: str
    cell: Cell  # what it is about; an axis that the answer spans is empty
    verdict: str
    reason: str = ""
    detail: str = ""  # what exactly was asked
    estimate: float | None = None
    bounds: tuple[float, float] | None = None
    scope: Scope | None = None  # of the bounds

    @property
    def holds(self) -> Scope | None:
        """The widest scope in which it is significant, if any."""
        return _SCOPE_OF.get(self.verdict)


@dataclass(frozen=True, eq=False, kw_only=True)
class Test(Verdict):
    """A member of a family. Its bounds are in the verdict's scope, or else the widest tested."""

    other: Cell
    family: str
    family_size: int
    finished: bool
    gain: float  # the estimate, signed so that more is better; 0 if there is none
    comparison: stats.Comparison | None  # None while a cell has no predictions
    p: dict[Scope, float | None]
    adjusted: dict[Scope, float | None]
    smallest_margin: float | None

    def interval(self, scope: Scope) -> stats.Interval | None:
        return self.comparison.scope(scope) if self.comparison else None


def planned_tests(grid: Grid) -> list[Test]:
    families = grouped(planned(grid), lambda one: one.family(grid)).items()
    return [t for name, own in families for t in run_family(grid, name, {p: p.terms for p in own})]


def run_family(grid: Grid, name: str, members: dict[Planned, Terms]) -> list[Test]:
    """Tests each sum against zero, or recovery against the margin. An unfinished one has p = 1."""
    first = next(iter(members))
    better, recovery = grid.task(first.a).better, first.question == RECOVERED
    comparisons = [grid.test(terms) for terms in members.values()]
    unfinished = [grid.incomplete(cell for cell, _ in terms) for terms in members.values()]
    margins = [
        stats.non_inferiority(found, grid.margin(first.a), better) if found and recovery else None
        for found in comparisons
    ]

    def p_value(i: int, scope: Scope) -> float | None:
        if unfinished[i] or not (found := comparisons[i]):
            return 1.0
        result = margins[i] if recovery and scope == "cohort" else found.scope(scope)
        return result.p if result and not (recovery and scope == "procedure") else None

    raw = {scope: [p_value(i, scope) for i in range(len(members))] for scope in SCOPES}
    holm = {scope: stats.holm(raw[scope]) for scope in SCOPES}
    tests = []
    for i, (one, found, margin) in enumerate(zip(members, comparisons, margins, strict=True)):
        reason = unfinished[i] or (found.reason if found else "")
        cohort_p = None if reason else holm["cohort"][i]
        verdict = stats.verdict(holm["procedure"][i], cohort_p, grid.record.alpha)
        narrow = verdict == HOLDS["cohort"] or raw["procedure"][i] is None
        scope: Scope = "cohort" if narrow else "procedure"
        interval = found.scope(scope) if found else None
        test = Test(
            one.question,
            one.a,
            WITHIN_MARGIN if recovery and verdict == HOLDS["cohort"] else verdict,
            reason,
            estimate=found.estimate if found else None,
            bounds=(interval.low, interval.high) if interval else None,
            scope=scope if interval else None,
            other=one.b,
            family=name,
            family_size=len(members),
            finished=not unfinished[i],
            gain=better * found.estimate if found else 0,
            comparison=found,
            p={scope: raw[scope][i] for scope in SCOPES},
            adjusted={scope: holm[scope][i] for scope in SCOPES},
            smallest_margin=margin.smallest_margin if margin else None,
        )
        tests.append(test)
    return tests
