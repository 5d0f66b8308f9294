"""The tables that programs read: `cells.csv`, `comparisons.csv` and `identification.csv`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gaitray import stats
from gaitray.cell import Cell
from gaitray.report.grid import Grid
from gaitray.report.outcomes import Outcome
from gaitray.report.questions import RECOVERED
from gaitray.report.scores import probe_and_view
from gaitray.results.record import IDENTITY, LEAKY
from gaitray.results.tables import Results
from gaitray.stats.comparison import SCOPES
from gaitray.stats.design import METRICS

_STATISTICS = ["low", "high", "p", "p_adjusted"]
_COMPARISON_COLUMNS = [
    *("question", "family", "family_size"),
    *(f"{column}_{side}" for side in "ab" for column in Cell._fields),
    "estimate",
    *(f"{scope}_{name}" for scope in SCOPES for name in _STATISTICS),
    *("smallest_margin", "verdict", "reason", "leaky", "generated"),
]


def cell_metrics(results: Results) -> pd.DataFrame:
    """The cell's eight columns, `repeat, fold, accuracy, balanced_accuracy`: a row a split.

    Repeats and folds are numbered from 0. An identity cell has one row a repeat.
    """
    rows = []
    for cell, scores in Grid(results).scores.items():
        metrics = np.stack([replace(scores.arm, metric=name).by_split() for name in METRICS], -1)
        tested = np.argwhere(~np.isnan(metrics[..., 0])).tolist()
        rows += [(*cell, repeat, fold, *metrics[repeat, fold]) for repeat, fold in tested]
    return pd.DataFrame(rows, columns=[*Cell._fields, "repeat", "fold", *METRICS])


def cells_table(grid: Grid) -> pd.DataFrame:
    rows = []
    for cell, state in grid.states.items():
        row: dict[str, Any] = {**cell._asdict(), "state": state.state, "reason": state.reason}
        if scores := grid.scores.get(cell):
            row |= {metric: scores.accuracy(metric) for metric in METRICS} | _bounds(grid, cell)
        rows.append(row | {"leaky": cell.protocol == LEAKY, "generated": grid.record.generated})
    numbers = ["accuracy", "balanced_accuracy", "low", "high"]
    columns = [*Cell._fields, "state", *numbers, "reason", "leaky", "generated"]
    return pd.DataFrame(rows, columns=columns)


def identification_table(grid: Grid) -> pd.DataFrame:
    rows = []
    for cell, state in grid.states.items():
        if cell.task == IDENTITY:
            probe, view = probe_and_view(cell)
            row: dict[str, Any] = {"gallery": state.gallery, "probe": probe, "view": view}
            if scores := grid.scores.get(cell):
                row |= {"rank1": scores.rank(1), "rank5": scores.rank(5), **_bounds(grid, cell)}
                row["subjects"] = len(scores.arm.design.subjects)
            rows.append(
                {**cell._asdict(), **row, "state": state.state, "generated": grid.record.generated}
            )
    own = ["gallery", "probe", "view", "rank1", "rank5", "low", "high", "subjects", "state"]
    return pd.DataFrame(rows, columns=[*Cell._fields, *own, "generated"])


def comparisons_table(grid: Grid, outcomes: list[Outcome]) -> pd.DataFrame:
    rows = []
    for outcome in outcomes:
        question, a, b = outcome.planned
        row = [question, outcome.planned.family, outcome.family_size, *a, *b, outcome.estimate]
        for scope in SCOPES:
            found = outcome.scope(scope)
            bounds = (found.low, found.high) if found else (None, None)
            row += [*bounds, outcome.p[scope], outcome.adjusted[scope]]
        row += [smallest_margin(outcome), outcome.verdict, outcome.reason]
        rows.append([*row, a.protocol == LEAKY, grid.record.generated])
    return pd.DataFrame(rows, columns=_COMPARISON_COLUMNS)


def smallest_margin(outcome: Outcome) -> float | None:
    if outcome.planned.question != RECOVERED or not outcome.comparison:
        return None
    recovery = stats.non_inferiority(outcome.comparison)
    return recovery.smallest_margin if recovery else None


def _bounds(grid: Grid, cell: Cell) -> dict[str, float]:
    interval = grid.scores[cell].arm.interval(grid.record.alpha)
    return {"low": interval[0], "high": interval[1]} if interval else {}
