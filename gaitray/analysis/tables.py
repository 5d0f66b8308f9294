"""The tables that programs read. Their numbers are fractions."""

from typing import Any

import pandas as pd

from gaitray.analysis.families import Test, Verdict
from gaitray.analysis.grid import Grid, distinct
from gaitray.analysis.regions import Ranking
from gaitray.cell import Cell
from gaitray.stats.comparison import SCOPES

_BOUNDS = ["low", "high"]


def cells_table(grid: Grid) -> pd.DataFrame:
    rows = []
    for cell, state in grid.states.items():
        row = {"state": state.state, "reason": state.reason, "leaky": grid.is_leaky(cell)}
        if cell in grid.scores:
            row |= grid.scores[cell].overall | _bounds(grid.bounds(cell))
        rows.append(cell._asdict() | row)
    metrics = distinct(name for cell in grid.cells for name in grid.task(cell).metrics)
    return _table(grid, rows, [*Cell._fields, "state", *metrics, *_BOUNDS, "reason", "leaky"])


def identification_table(grid: Grid) -> pd.DataFrame:
    rows = []
    for cell, state in grid.states.items():
        if ranks := grid.task(cell).ranks:
            row = {"gallery": state.gallery, "state": state.state, **state.subset._asdict()}
            if scores := grid.scores.get(cell):
                row |= {f"rank{n}": scores.rank(n) for n in ranks} | _bounds(grid.bounds(cell))
                row["subjects"] = len(scores.arm.design.subjects)
            rows.append(cell._asdict() | row)
    own = ["gallery", "probe", "view", "rank1", "rank5", *_BOUNDS, "subjects", "state"]
    return _table(grid, rows, [*Cell._fields, *own])


def comparisons_table(grid: Grid, tests: list[Test]) -> pd.DataFrame:
    rows = []
    for test in tests:
        row = [test.question, test.family, test.family_size, *test.cell, *test.other, test.estimate]
        for scope in SCOPES:
            bounds = (found.low, found.high) if (found := test.interval(scope)) else (None, None)
            row += [*bounds, test.p[scope], test.adjusted[scope]]
        row += [test.smallest_margin, test.verdict, test.reason, grid.is_leaky(test.cell)]
        rows.append(row)
    columns = [
        *("question", "family", "family_size"),
        *(f"{column}_{side}" for side in "ab" for column in Cell._fields),
        "estimate",
        *(f"{scope}_{name}" for scope in SCOPES for name in (*_BOUNDS, "p", "p_adjusted")),
    ]
    return _table(grid, rows, [*columns, "smallest_margin", "verdict", "reason", "leaky"])


def verdicts_table(grid: Grid, verdicts: list[Verdict]) -> pd.DataFrame:
    rows = []
    for found in verdicts:
        sets = found.candidates if isinstance(found, Ranking) else {}
        candidates = {f"{scope}_candidates": "; ".join(names) for scope, names in sets.items()}
        rows.append(vars(found) | found.cell._asdict() | _bounds(found.bounds) | candidates)
    own = ["detail", "estimate", *_BOUNDS, "scope", *(f"{scope}_candidates" for scope in SCOPES)]
    return _table(grid, rows, ["question", *Cell._fields, *own, "verdict", "reason"])


def _bounds(bounds: tuple[float, float] | None) -> dict[str, Any]:
    return dict(zip(_BOUNDS, bounds or (), strict=False))


def _table(grid: Grid, rows: list[Any], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=columns).assign(generated=grid.record.generated)
