"""What the report keeps of one cell's predictions."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gaitray import stats
from gaitray.arrays import Array
from gaitray.cell import Cell
from gaitray.results.record import IDENTITY, LEAKY, CellState, Record
from gaitray.stats.design import Metric, encode, sample_weights
from gaitray.stats.inputs import KEYS, Layout


@dataclass(frozen=True)
class Scores:
    arm: stats.Arm
    # Clean cells of a class task: [true, predicted] shares, weighted as the accuracies are.
    confusion: pd.DataFrame | None = None
    # Identity: the share of probes whose subject is among the first 1, 2, ... matches.
    matches: Array | None = None

    def accuracy(self, metric: Metric) -> float:
        return replace(self.arm, metric=metric).accuracy

    def rank(self, rank: int) -> float:
        assert self.matches is not None
        return float(self.matches[min(rank, len(self.matches)) - 1])


def score(record: Record, tables: Iterable[tuple[Cell, pa.Table]]) -> dict[Cell, Scores]:
    states = {state.cell: state for state in record.cells}
    scores, keys = {}, None
    for cell, rows in tables:
        if cell not in states:
            continue
        withheld = (
            "the split by image leaks" if cell.protocol == LEAKY else unfinished(states[cell])
        )
        if cell.task == IDENTITY:
            scores[cell] = _identified(_frame(rows), withheld)
            continue
        # A task's cells share their keys, and laying those out is most of the work.
        if keys is None or not keys.equals(rows.select(KEYS)):
            keys = rows.select(KEYS)
            layout = Layout(_frame(keys))
        correct = pc.equal(rows["label"], rows["predicted"]).to_numpy()
        arm = replace(layout.arm(correct, record.metric), withheld=withheld)
        scores[cell] = Scores(arm, _confusion(_frame(rows)) if cell.occlusion == "clean" else None)
    return scores


def unfinished(state: CellState) -> str:
    """Why the cell's predictions are incomplete, or nothing."""
    if state.state == "failed":
        return f"a cell failed: {state.reason}"
    return "a cell is still waiting" if state.state == "waiting" else ""


def probe_and_view(cell: Cell) -> tuple[str, str]:
    probe, slash, view = cell.subset.rpartition("/")
    return (probe, view) if slash else (view, "all")


def _frame(rows: pa.Table) -> pd.DataFrame:
    return rows.to_pandas(use_threads=False, ignore_metadata=True)


def _identified(rows: pd.DataFrame, withheld: str) -> Scores:
    if rows["fold"].any():  # a probe meets each other view's gallery: each meeting is a trial
        rows = rows.assign(sample=rows["sample"].astype(str) + "/" + rows["fold"].astype(str))
    arm = Layout(rows, fixed_split=True).arm(rows["rank"].to_numpy() == 1, "accuracy")
    ranks = np.bincount(rows["rank"] - 1, _row_weights(rows, "accuracy"))
    return Scores(replace(arm, withheld=withheld), matches=ranks.cumsum() / ranks.sum())


def _row_weights(rows: pd.DataFrame, metric: Metric) -> Array:
    return sample_weights(encode(rows["subject"])[0], encode(rows["label"])[0], metric)


def _confusion(rows: pd.DataFrame) -> pd.DataFrame:
    """Its recalls average to the balanced accuracy, and its rows sum to the classes' shares."""
    (label, labels), (predicted, names) = encode(rows["label"]), encode(rows["predicted"])
    classes = np.union1d(labels, names)
    recalls = np.zeros((len(labels), len(classes)))
    column = classes.searchsorted(names)[predicted]
    np.add.at(recalls, (label, column), len(labels) * _row_weights(rows, "balanced_accuracy"))
    shares = np.bincount(label, _row_weights(rows, "accuracy"))
    return pd.DataFrame(recalls * shares[:, None], labels, classes)
