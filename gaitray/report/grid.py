"""A study's cells with their scores, ready to be tested against each other."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from gaitray import stats
from gaitray.cell import Cell
from gaitray.report.predictions import cell_tables
from gaitray.report.scores import probe_and_view, score, unfinished
from gaitray.results.record import IDENTITY, LEAKY
from gaitray.results.tables import Results

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Terms = Sequence[tuple[Cell, float]]  # a weighted sum of cells
SLIDING = "sliding"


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


def pooled(cell: Cell) -> Cell:
    """The cell that is tested: for identity, all views of a probe set together."""
    return cell._replace(subset=probe_and_view(cell)[0]) if cell.task == IDENTITY else cell


class Grid:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.record = results.record
        self.states = {state.cell: state for state in self.record.cells}
        self.scores = score(self.record, cell_tables(results.folder))
        self.cells = grouped(self.states, pooled)  # each tested cell, and the record's cells in it

    @cached_property
    def arms(self) -> dict[Cell, stats.Arm]:
        """For those of `cells` that have predictions; identity needs all its views done."""
        arms = {}
        for cell, parts in self.cells.items():
            if cell.task != IDENTITY and cell in self.scores:
                arms[cell] = self.scores[cell].arm
            elif not self.incomplete([cell]):
                arms[cell] = _side_by_side([self.scores[part].arm for part in parts])
        return arms

    def incomplete(self, cells: Iterable[Cell]) -> str:
        """Why one of these cells lacks predictions, or nothing."""
        for part in (part for cell in cells for part in self.cells[cell]):
            if self.states[part].state != "done" or part not in self.scores:
                return unfinished(self.states[part]) or "predictions are missing"
        return ""

    def finished(self, terms: Terms) -> bool:
        """Until then, the sides of an estimate cover different subjects."""
        return not self.incomplete(cell for cell, _ in terms)

    def test(self, terms: Terms) -> stats.Comparison | None:
        """None if a cell has no predictions at all."""
        cells, signs = zip(*terms, strict=True)
        if any(cell not in self.arms for cell in cells):
            return None
        return stats.contrast([self.arms[cell] for cell in cells], signs, self.record.alpha)

    def is_sliding(self, cell: Cell) -> bool:
        region = self.record.regions.get(cell.occlusion)
        return region is not None and region.family == SLIDING

    def is_repeat(self, cell: Cell) -> bool:
        """Under `matched`, the clean cell is the clean-trained one over again."""
        repeats = cell.train_on == "matched" and cell.occlusion == "clean"
        return repeats and cell._replace(train_on="clean") in self.cells

    @cached_property
    def featured(self) -> list[Cell]:
        """The cells worth a figure: leaky ones only where the task has no others."""
        sound = {cell.task for cell in self.cells if cell.protocol != LEAKY}
        return [cell for cell in self.cells if cell.protocol != LEAKY or cell.task not in sound]


def _side_by_side(arms: list[stats.Arm]) -> stats.Arm:
    subject = np.concatenate([arm.design.subjects[arm.design.subject] for arm in arms])
    correct = np.hstack([arm.correct for arm in arms])
    return stats.arm_from_arrays(
        correct, subject=subject, label=subject, fold=None, metric="accuracy"
    )
