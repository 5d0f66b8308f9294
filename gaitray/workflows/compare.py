"""One test between two cells, of one study or of two."""

from pathlib import Path

import numpy as np
import pandas as pd

from gaitray.analysis.grid import Grid
from gaitray.analysis.pair import compare_pair
from gaitray.analysis.tables import cells_table, identification_table
from gaitray.cell import Cell
from gaitray.errors import InputError
from gaitray.report.compare import Compared, worded
from gaitray.results.selection import Words, as_mapping, select_cell
from gaitray.results.tables import ORIGIN, Results
from gaitray.workflows.publish import current_results


def compare(results: Results, first: Words, second: Words, other: Results | None) -> Compared:
    """Tests `first` minus `second`, which is a cell of `other` if that is given."""
    a = _locate(results, first)
    b = _locate(other or results, second, like=a[1], named=other is not None)
    return worded(compare_pair(a, b), a, b)


def _locate(
    results: Results, words: Words, like: Cell | None = None, named: bool = False
) -> tuple[Grid, Cell]:
    """Finds the cell, in the study that a row came from unless the caller `named` one."""
    origin = getattr(words, "attrs", {}).get(ORIGIN)
    if origin and not named and Path(origin).is_dir():
        results = current_results(Path(origin))
    cell = select_cell(results.record.grid, words, like)
    grid = Grid(results, only=cell)
    if not _agrees(as_mapping(words), grid, cell):
        raise InputError(
            f"The row for {' '.join(cell[:6])} does not hold the scores of that cell in "
            f"{results.folder}. If it is another study's, give it as the second cell, with that "
            "study as `other=`. If it is this study's, name the cell by its eight columns alone."
        )
    return grid, cell


def _agrees(row: dict, grid: Grid, cell: Cell) -> bool:
    """Whether every score in the row is the one that the study has for the cell."""
    if row.keys() <= set(Cell._fields):
        return True
    for table in (cells_table(grid), identification_table(grid)):
        if len(table):
            own = table[(table[list(Cell._fields)] == list(cell)).all(axis=1)]
            own = own.select_dtypes("float").filter(row)
            given = pd.to_numeric(pd.Series([row[name] for name in own]), errors="coerce")
            if not np.allclose(own, given.astype(float), rtol=0, atol=1e-9, equal_nan=True):
                return False
    return True
