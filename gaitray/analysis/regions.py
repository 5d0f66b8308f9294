"""Which part of the body matters most."""

from dataclasses import dataclass

from gaitray import stats
from gaitray.analysis.families import Test, Verdict
from gaitray.analysis.grid import Grid, grouped
from gaitray.analysis.questions import OCCLUDED, SLID
from gaitray.cell import Cell
from gaitray.stats.comparison import HOLDS, NOT_SHOWN, NOT_TESTED, SCOPES, Scope

MATTERS_MOST = "region that matters most"


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranking(Verdict):
    """Its cell's occlusion is the region that costs significantly more than all others, if any."""

    family: str  # empty for all regions
    size: int
    candidates: dict[Scope, list[str]]  # the regions that may matter most


def losses(grid: Grid, tests: list[Test]) -> list[Test]:
    """Picks the tests that show what hiding a region costs."""
    featured = set(grid.featured)
    found = [test for test in tests if test.question in (OCCLUDED, SLID) and test.cell in featured]
    # A model that has trained on an occlusion no longer shows what the region meant to it.
    return [test for test in found if test.cell.train_on == "clean"] or found


def rankings(grid: Grid, cells: list[Cell]) -> list[Ranking]:
    """Ranks each model's regions: all, then each family's if there are several."""
    found = []
    for own in grouped(cells, lambda cell: cell._replace(occlusion="")).values():
        families = grouped(own, lambda cell: grid.record.regions[cell.occlusion].family)
        groups = [("", own), *(families.items() if len(families) > 1 else [])]
        found += [rank(grid, members, family) for family, members in groups if len(members) > 1]
    return found


def rank(grid: Grid, cells: list[Cell], family: str) -> Ranking:
    """Ranks two or more cells that differ in their occlusion."""
    arms = {c.occlusion: None if grid.incomplete([c]) else grid.arms[c] for c in cells}
    worst = stats.worst(arms, grid.record.alpha, grid.task(cells[0]).better)
    tested = sum(1 for arm in arms.values() if arm and not (arm.refusal or arm.incomparable)) > 1
    holds = (HOLDS[scope] for scope in SCOPES if worst[scope].named)
    return Ranking(
        MATTERS_MOST,
        cells[0]._replace(occlusion=worst["procedure"].named or worst["cohort"].named or ""),
        next(holds, NOT_SHOWN if tested else NOT_TESTED),
        detail=" ".join(filter(None, [str(len(cells)), family, "regions"])),
        family=family,
        size=len(cells),
        candidates={scope: worst[scope].candidates for scope in SCOPES},
    )
