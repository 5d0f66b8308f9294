"""`predictions.parquet`, from the store. One cell is in memory at a time."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gaitray.arrays import Array
from gaitray.cell import Cell
from gaitray.files import atomic
from gaitray.results.progress import Progress

FORMAT = 1
MAX_PROBABILITIES = 200  # a larger gallery keeps only each probe's best match and rank
_TEXT = pa.dictionary(pa.int32(), pa.string())


class PredictionWriter:
    def __init__(self, progress: Progress) -> None:
        self._progress, self._index = progress, progress.index
        index = progress.index
        self._labels = {task: np.array(codes) for task, codes in index.labels.items()}
        self._tests = [np.array(split.test) for split in index.splits]
        self._classes = {task: pa.array(names) for task, names in index.record.classes.items()}
        self._samples = pa.array(index.samples)
        self._subjects = pa.array(index.subjects).dictionary_encode()
        self._walks = pa.array(index.walks or [""]).dictionary_encode()
        self._made_with: dict[str, dict[str, str]] = {}

    def write(self, path: Path) -> dict[str, dict[str, str]]:
        """Returns the provenance of each job that it read."""
        record = self._index.record
        kept = [names for names in record.classes.values() if len(names) <= MAX_PROBABILITIES]
        classes = dict.fromkeys(name for names in kept for name in names)
        schema = pa.schema(
            [
                *((name, _TEXT) for name in Cell._fields),
                *((name, pa.int16()) for name in ("repeat", "fold")),
                *((name, _TEXT) for name in ("sample", "subject", "label", "predicted")),
                ("rank", pa.int32()),
                ("generated", pa.bool_()),
                *((f"p_{name}", pa.float32()) for name in classes),
            ],
            metadata={"gaitray_format": str(FORMAT)},
        )
        text = [field.name for field in schema if field.type == _TEXT]
        with atomic(path) as scratch, pq.ParquetWriter(scratch, schema, use_dictionary=text) as out:
            for state, scores in zip(record.cells, self._index.scores, strict=True):
                done = [score for score in scores if score[1] not in self._progress.missing]
                if done:
                    out.write_table(self._table(state.cell, done, schema))
        return self._made_with

    def _table(self, cell: Cell, scores: list[tuple[int, str]], schema: pa.Schema) -> pa.Table:
        parts = [self._split(cell, number, key) for number, key in scores]
        rows, values = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        splits, sizes = [self._index.splits[n] for n, _ in scores], [len(r) for r, _ in parts]
        classes, label = self._index.record.classes[cell.task], self._labels[cell.task][rows]
        own = values[np.arange(len(rows)), label][:, None]
        # Ties are broken as argmax breaks them, so that rank 1 means exactly "predicted right".
        ahead = (values > own) | ((values == own) & (np.arange(len(classes)) < label[:, None]))
        by_walk = self._index.record.protocols[cell.protocol].by_walk
        columns = {
            **{name: _text(np.zeros_like(rows), [value]) for name, value in cell._asdict().items()},
            "repeat": np.repeat([split.repeat for split in splits], sizes),
            "fold": np.repeat([split.fold for split in splits], sizes),
            "sample": self._walks.take(rows) if by_walk else _text(rows, self._samples),
            "subject": self._subjects.take(rows),
            "label": _text(label, self._classes[cell.task]),
            "predicted": _text(values.argmax(1), self._classes[cell.task]),
            "rank": 1 + ahead.sum(1),
            "generated": np.full(len(rows), self._index.record.generated),
            **{f"p_{name}": values[:, number] for number, name in enumerate(classes)},
        }
        absent = pa.nulls(len(rows), pa.float32())  # the probabilities of another task's classes
        return pa.table([columns.get(name, absent) for name in schema.names], schema=schema)

    def _split(self, cell: Cell, number: int, key: str) -> tuple[Array, Array]:
        """The rows that the cell counts in a split, and their probabilities for every class."""
        output, rows = self._progress.store.load(key), self._tests[number]
        self._made_with[key] = output.notes["made_with"]
        counted = self._labels[cell.task][rows] >= 0
        if (subset := self._index.splits[number].subsets[cell.subset]) is not None:
            counted &= np.isin(rows, subset)
        rows = rows[counted]
        values = np.zeros((len(rows), len(self._index.record.classes[cell.task])), np.float32)
        values[:, output.arrays["classes"]] = output.arrays["values"][counted]
        if self._index.record.protocols[cell.protocol].by_walk:
            walk = self._walks.indices.to_numpy()[rows]
            pooled = pd.DataFrame(values).groupby(walk).mean().to_numpy(np.float32)
            return rows[np.unique(walk, return_index=True)[1]], pooled
        return rows, values


def _text(codes: Array, words: "list[str] | pa.Array") -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32), words)
