"""`predictions.parquet`, from the store. One cell is in memory at a time."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gaitray.arrays import Array
from gaitray.cell import Cell
from gaitray.files import atomic
from gaitray.jobs.ranking import BY_WALK, MAX_PROBABILITIES
from gaitray.results.progress import Progress
from gaitray.targets import for_every_class
from gaitray.tasks import KINDS

FORMAT = 2  # format 1 lacks `seed`
_TEXT = pa.dictionary(pa.int32(), pa.string())


class PredictionWriter:
    def __init__(self, progress: Progress) -> None:
        self._progress, self._index = progress, progress.index
        index = progress.index
        self._labels = {task: np.array(codes) for task, codes in index.labels.items()}
        self._tests = [np.array(split.test) for split in index.splits]
        self._tasks = {name: KINDS[kind](name) for name, kind in index.record.tasks.items()}
        self._samples = pa.array(index.samples)
        self._subjects = pa.array(index.subjects).dictionary_encode()
        self._walks = pa.array(index.walks or [""]).dictionary_encode()
        self._made_with: dict[str, dict[str, str]] = {}

    def write(self, path: Path) -> dict[str, dict[str, str]]:
        """Returns the provenance of each job that it read."""
        schema = self._schema()
        text = [field.name for field in schema if field.type in (_TEXT, pa.string())]
        with atomic(path) as scratch, pq.ParquetWriter(scratch, schema, use_dictionary=text) as out:
            for state, scores in zip(self._index.record.cells, self._index.scores, strict=True):
                if done := [s for s in _numbered(scores) if s[2] not in self._progress.missing]:
                    out.write_table(self._table(state.cell, done, schema))
        return self._made_with

    def table(self, cell: Cell, scores: list[tuple[int, str]]) -> pa.Table:
        """Returns a cell's rows for some whole splits, given as in `Index.scores`."""
        return self._table(cell, list(_numbered(scores)), self._schema())

    def _schema(self) -> pa.Schema:
        kinds = {task.answer_type for task in self._tasks.values()}
        # Beside classes, numbers are plain text, which a filtered table converts at once.
        answer = kinds.pop() if len(kinds) == 1 else pa.string()
        classes = dict.fromkeys(name for task in self._tasks for name in self._probable(task))
        guessed = any(split.guesses for split in self._index.splits)
        return pa.schema(
            [
                *((name, _TEXT) for name in Cell._fields),
                *((name, pa.int16()) for name in ("repeat", "fold")),
                *((name, _TEXT) for name in ("sample", "subject")),
                *((name, answer) for name in ("label", "predicted")),
                ("rank", pa.int32()),
                ("generated", pa.bool_()),
                ("seed", pa.int16()),
                *[("guess", pa.float64())] * guessed,
                *((f"p_{name}", pa.float32()) for name in classes),
            ],
            metadata={"gaitray_format": str(FORMAT)},
        )

    def _probable(self, task: str) -> list[str]:
        """Returns the classes whose probabilities are kept."""
        classes = self._index.record.classes[task]
        kept = self._tasks[task].answer_type == _TEXT and len(classes) <= MAX_PROBABILITIES
        return classes if kept else []

    def _table(self, cell: Cell, scores: list[tuple[int, int, str]], schema: pa.Schema) -> pa.Table:
        record, splits = self._index.record, [self._index.splits[n] for n, _, _ in scores]
        parts = [self._counted(cell, number, key) for number, _, key in scores]
        rows, sizes = np.concatenate([r for r, _ in parts]), [len(r) for r, _ in parts]
        outputs = [(arrays, self._labels[cell.task][some]) for some, arrays in parts]
        by_walk, count = record.protocols[cell.protocol].by_walk, len(rows)
        columns = {
            **{name: _text(np.zeros_like(rows), [value]) for name, value in cell._asdict().items()},
            "repeat": np.repeat([split.repeat for split in splits], sizes),
            "fold": np.repeat([split.fold for split in splits], sizes),
            "seed": np.repeat([seed for _, seed, _ in scores], sizes),
            "sample": self._walks.take(rows) if by_walk else _text(rows, self._samples),
            "subject": self._subjects.take(rows),
            "generated": np.full(count, record.generated),
            **self._tasks[cell.task].answers(outputs, record.classes[cell.task]),
        }
        if cell.task in splits[0].guesses:
            columns["guess"] = np.repeat([split.guesses[cell.task] for split in splits], sizes)
        if names := self._probable(cell.task):
            values = np.concatenate([for_every_class(arrays, len(names)) for _, arrays in parts])
            columns |= {f"p_{name}": values[:, number] for number, name in enumerate(names)}
        # What is absent belongs to another task.
        filled = [columns[f.name] if f.name in columns else pa.nulls(count, f.type) for f in schema]
        return pa.table(filled, schema=schema)

    def _counted(self, cell: Cell, number: int, key: str) -> tuple[Array, dict[str, Array]]:
        """Returns the rows that the cell counts in a split, and the job's arrays for them."""
        output, rows = self._progress.store.load(key), self._tests[number]
        self._made_with[key] = output.notes["made_with"]
        counted = self._labels[cell.task][rows] >= 0
        if (subset := self._index.splits[number].subsets[cell.subset]) is not None:
            counted &= np.isin(rows, subset)
        rows = rows[counted]
        arrays = {n: a if n == "classes" else a[counted] for n, a in output.arrays.items()}
        if not self._index.record.protocols[cell.protocol].by_walk:
            return rows, arrays
        walk = self._walks.indices.to_numpy()[rows]
        first = np.unique(walk, return_index=True)[1]
        if "values" not in arrays:
            return rows[first], {n: arrays[BY_WALK + n][first] for n in ("predicted", "rank")}
        pooled = pd.DataFrame(arrays["values"]).groupby(walk).mean().to_numpy(np.float32)
        return rows[first], arrays | {"values": pooled}


def _numbered(scores: list[tuple[int, str]]) -> Iterator[tuple[int, int, str]]:
    """Yields each job's split number, seed number and key."""
    for number, jobs in groupby(scores, key=lambda score: score[0]):
        yield from ((number, seed, key) for seed, (_, key) in enumerate(jobs))


def _text(codes: Array, words: "list[str] | pa.Array") -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32), words)
