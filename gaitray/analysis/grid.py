"""A study's cells with their scores, ready to be tested against each other."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TypeVar

import pyarrow as pa

from gaitray import stats
from gaitray.analysis.predictions import cell_tables
from gaitray.cell import Cell
from gaitray.results.record import CellState, Record
from gaitray.results.tables import Results
from gaitray.tasks import KINDS, Scores, Task

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Terms = Sequence[tuple[Cell, float]]  # a weighted sum of cells
SLIDING = "sliding"
ONE_FIT = "one fit on a fixed split cannot tell an effect from its seed: set `seeds` to 4 or so"


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def distinct(values: Iterable[Key]) -> list[Key]:
    return list(dict.fromkeys(values))


def clean(cell: Cell) -> Cell:
    return cell._replace(occlusion="clean", mode="none", method="none")


def unrestored(cell: Cell) -> Cell:
    return cell._replace(mode="none", method="none")


def unfinished(state: CellState) -> str:
    """Says why the cell's predictions are incomplete, or nothing."""
    if state.state == "failed":
        return f"a cell failed: {state.reason}"
    return "a cell is still waiting" if state.state == "waiting" else ""


def score_cell(record: Record, state: CellState, rows: pa.Table, detailed: bool = False) -> Scores:
    """Scores some or all of a cell's rows of predictions.parquet: see `.overall`, `.by_split`."""
    cell = state.cell
    task, protocol = _task(record.tasks[cell.task], cell.task), record.protocols[cell.protocol]
    scores = task.score(rows, record.metric, protocol.fixed, detailed)
    withheld = "the split by image leaks" if protocol.leaky else unfinished(state)
    once = protocol.fixed and record.repeats * record.seeds == 1 and not task.compares_single_fits
    incomparable = ONE_FIT if once and is_random(record, cell) else ""
    return replace(scores, arm=replace(scores.arm, withheld=withheld, incomparable=incomparable))


def is_random(record: Record, cell: Cell) -> bool:
    """Whether the cell's predictions depend on a seed."""
    restorer = record.restorers.get(cell.method)
    return record.backbones[cell.backbone].random or bool(restorer and restorer.random)


@lru_cache(maxsize=16)
def _task(kind: str, name: str) -> Task:
    return KINDS[kind](name)


class Grid:
    """Scores every cell of a study, or `only` one."""

    def __init__(self, results: Results, only: Cell | None = None) -> None:
        self.results, self.record = results, results.record
        self.states = {state.cell: state for state in self.record.cells}
        self.scores = {
            cell: score_cell(self.record, self.states[cell], rows, cell.occlusion == "clean")
            for cell, rows in cell_tables(results.folder, only)
            if cell in self.states
        }
        self.cells = grouped(self.states, self.pooled)  # each tested cell, and the cells in it

    def pooled(self, cell: Cell) -> Cell:
        """Returns the cell under which this one is tested: all views of its probes together."""
        return cell._replace(subset=self.states[cell].subset.probe)

    def task(self, cell: Cell) -> Task:
        return _task(self.record.tasks[cell.task], cell.task)

    def is_leaky(self, cell: Cell) -> bool:
        protocols = self.record.protocols  # a search on set-aside subjects belongs to none
        return cell.protocol in protocols and protocols[cell.protocol].leaky

    def metric_name(self, cell: Cell) -> str:
        return self.task(cell).metric_name(self.record.metric)

    def topic(self, cell: Cell) -> str:
        """Names the task, with the protocol unless it is the default."""
        protocol = "leaky: split by image" if self.is_leaky(cell) else cell.protocol
        return cell.task + f" ({protocol})" * (protocol != Cell._field_defaults["protocol"])

    @cached_property
    def arms(self) -> dict[Cell, stats.Arm]:
        """For those of `cells` that have predictions. Pooling needs all the views done."""
        arms = {}
        for cell, parts in self.cells.items():
            if cell in self.scores:
                arms[cell] = self.scores[cell].arm
            elif not self.incomplete([cell]):
                arms[cell] = self.task(cell).pool([self.scores[part].arm for part in parts])
        return arms

    def bounds(self, cell: Cell) -> tuple[float, float] | None:
        """Returns the interval of a cell's score, if it may have one."""
        arm = self.scores[cell].arm if cell in self.scores else self.arms[cell]
        return arm.interval(self.record.alpha)

    def guess(self, cell: Cell) -> stats.Arm | None:
        """Returns the errors of the constant guess, if the cell's task keeps them."""
        return self.scores[cell].guess if cell in self.scores else None

    def baseline(self, cell: Cell) -> float:
        """Returns what a constant guess scores where this cell was scored."""
        guess = self.guess(cell)
        return guess.accuracy if guess else self.task(cell).baseline(self.arms[cell])

    def margin(self, cell: Cell) -> float:
        """Returns the loss that counts as none. For a number, a share of a constant's error."""
        return self.record.margin * self._scales.get((cell.task, cell.protocol), 1)

    @cached_property
    def _scales(self) -> dict[tuple[str, str], float]:
        cells = sorted(self.arms, key=lambda cell: not self.incomplete([cell]))
        return {(cell.task, cell.protocol): self.arms[cell].design.scale for cell in cells}

    def rank_by_view(self, cell: Cell, rank: int) -> dict[str, float]:
        """Returns the share of probes right within `rank`, for the views that are done."""
        done = [c for c in self.cells[cell] if c in self.scores and not unfinished(self.states[c])]
        return {self.states[c].subset.view: self.scores[c].rank(rank) for c in done}

    def incomplete(self, cells: Iterable[Cell]) -> str:
        """Says why one of these cells lacks predictions, or nothing."""
        for part in (part for cell in cells for part in self.cells[cell]):
            if self.states[part].state != "done" or part not in self.scores:
                return unfinished(self.states[part]) or "predictions are missing"
        return ""

    def finished(self, terms: Terms) -> bool:
        """Whether all are done. Until then, the sides of an estimate cover different subjects."""
        return not self.incomplete(cell for cell, _ in terms)

    def test(self, terms: Terms) -> stats.Comparison | None:
        """Tests a weighted sum of cells. Returns None if one has no predictions at all."""
        cells, signs = zip(*terms, strict=True)
        if any(cell not in self.arms for cell in cells):
            return None
        return stats.contrast([self.arms[cell] for cell in cells], signs, self.record.alpha)

    def is_sliding(self, cell: Cell) -> bool:
        region = self.record.regions.get(cell.occlusion)
        return region is not None and region.family == SLIDING

    def is_repeat(self, cell: Cell) -> bool:
        """Whether it is a `matched` clean cell, which repeats the clean-trained one."""
        repeats = cell.train_on == "matched" and cell.occlusion == "clean"
        return repeats and cell._replace(train_on="clean") in self.cells

    @cached_property
    def featured(self) -> list[Cell]:
        """The cells worth a figure: leaky ones only where the task has no others."""
        sound = {cell.task for cell in self.cells if not self.is_leaky(cell)}
        return [cell for cell in self.cells if not self.is_leaky(cell) or cell.task not in sound]
