"""One test between any two cells."""

from dataclasses import replace
from typing import NamedTuple

from gaitray import stats
from gaitray.analysis.grid import Grid, unfinished
from gaitray.cell import Cell
from gaitray.errors import InputError
from gaitray.stats.conventional import ROPE, Conventional, false_positive_rates


class Pair(NamedTuple):
    scores: tuple[float, float]
    comparison: stats.Comparison
    conventional: Conventional | None
    false_positives: dict[str, float]  # each conventional test's worst rate in simulation
    rope: float = ROPE


def compare_pair(first: tuple[Grid, Cell], second: tuple[Grid, Cell]) -> Pair:
    """Tests the first cell minus the second, if they have the same data, samples and folds."""
    for grid, cell in (first, second):
        if cell not in grid.scores:
            raise InputError(
                f"{grid.results.folder}: no predictions for {' '.join(cell)} "
                f"({unfinished(grid.states[cell]) or 'they are missing'}). "
                "`gaitray run` resumes the study."
            )
    a, b = (grid.scores[cell].arm for grid, cell in (first, second))
    if len({grid.record.fingerprint for grid, _ in (first, second)}) > 1:
        # Equal names do not make equal people: each data set has its own subject 001.
        a = replace(a, withheld="the two studies differ in their images or labels")
    found = stats.contrast([a, b], (1, -1), first[0].record.alpha)
    usual = stats.conventional_tests(a, b)
    return Pair((a.accuracy, b.accuracy), found, usual, false_positive_rates())
