"""Each model at a glance: its worst occlusion, and whether restoring helps it."""

from dataclasses import dataclass
from typing import NamedTuple

from gaitray.analysis.families import Test, Verdict
from gaitray.analysis.grid import Grid, clean, grouped
from gaitray.analysis.questions import OCCLUDED, RESTORED
from gaitray.cell import Cell

WORST = "worst occlusion against clean"
RESTORING = "restoring against occluded, at its best"


@dataclass(frozen=True, eq=False, kw_only=True)
class Extreme(Verdict):
    """The most telling of a model's tests. Holm's correction allows for having picked it."""

    count: int
    gains: int  # how many of them are significant, each way
    losses: int


class Glance(NamedTuple):
    cell: Cell  # the model on clean images
    worst: Extreme | None
    restoring: Extreme | None


def overview(grid: Grid, tests: list[Test]) -> list[Glance]:
    """Describes each task's backbones, as trained on clean images if the study has that."""
    cells = [cell for cell in grid.featured if cell.occlusion == "clean"]
    train_on = min((cell.train_on for cell in cells), key=lambda name: name != "clean", default="")
    asked = grouped((t for t in tests if t.finished), lambda t: (t.question, clean(t.cell)))
    glances = []
    for cell in (cell for cell in cells if cell.train_on == train_on):
        worst = restoring = None
        if own := asked.get((OCCLUDED, cell)):
            worst = _extreme(WORST, min(own, key=lambda test: test.gain), own)
        if own := asked.get((RESTORED, cell)):
            restoring = _extreme(RESTORING, max(own, key=_telling), own)
        glances.append(Glance(cell, worst, restoring))
    return glances


def _telling(test: Test) -> tuple[bool, bool, float]:
    """Orders significant gains, then significant losses, then the rest."""
    significant = bool(test.holds)
    return significant, test.gain > 0, abs(test.gain) if significant else test.gain


def _extreme(question: str, test: Test, among: list[Test]) -> Extreme:
    gains, losses = (sum(bool(t.holds) and way * t.gain > 0 for t in among) for way in (1, -1))
    detail = f"of {len(among)} tests, {gains} are significant gains and {losses} significant losses"
    return Extreme(
        *(question, test.cell, test.verdict, test.reason, detail),
        *(test.estimate, test.bounds, test.scope),
        count=len(among),
        gains=gains,
        losses=losses,
    )
