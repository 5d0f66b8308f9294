"""Reading `predictions.parquet` one cell at a time, so that memory does not grow with the grid."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gaitray.cell import Cell
from gaitray.errors import InputError

FILE = "predictions.parquet"
_TEXT = ["sample", "subject", "label", "predicted"]
_COLUMNS = [*_TEXT, "repeat", "fold", "rank", "seed", "guess"]  # the last two may be absent


def cell_tables(folder: Path, only: Cell | None = None) -> Iterator[tuple[Cell, pa.Table]]:
    """Yields each cell that has predictions, or `only` this one, with its rows."""
    path, seen = folder / FILE, set()
    try:
        if only:
            filters = [(column, "==", value) for column, value in only._asdict().items()]
            rows = pq.read_table(path, columns=_columns(path), filters=filters)
            yield from [(only, rows)] if rows.num_rows else []
            return
        for cell, runs in groupby(_runs(path), key=lambda run: run[0]):
            if cell in seen:
                raise InputError(f"{path} is not sorted by cell: `gaitray run` writes it again.")
            seen.add(cell)
            yield cell, pa.concat_tables(rows for _, rows in runs)
    except (pa.ArrowInvalid, OSError, KeyError):
        raise InputError(
            f"{path} is damaged or unreadable: copy it again, or have `gaitray report` write it "
            "in the folder of the run."
        ) from None


def _columns(path: Path) -> list[str]:
    present = pq.read_schema(path).names
    return _COLUMNS[:-2] + [name for name in _COLUMNS[-2:] if name in present]


def _runs(path: Path) -> Iterator[tuple[Cell, pa.Table]]:
    """Yields stretches of rows that share a cell and a row group."""
    if not path.exists() or pq.read_metadata(path).num_rows == 0:
        return
    columns = _columns(path)
    with pq.ParquetFile(path, read_dictionary=[*Cell._fields, *_TEXT]) as file:
        for number in range(file.num_row_groups):
            group = file.read_row_group(number, [*Cell._fields, *columns], use_threads=False)
            if group.num_rows == 0:
                continue
            keys = [group[column].combine_chunks() for column in Cell._fields]
            changes = np.any([np.diff(key.indices) != 0 for key in keys], axis=0)
            rows = group.select(columns)
            for start, stop in pairwise([0, *np.flatnonzero(changes) + 1, len(rows)]):
                yield Cell(*(key[start].as_py() for key in keys)), rows[start:stop]
