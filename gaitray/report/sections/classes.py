"""Precision, recall, F1 and confusion for each class, on clean images."""

import pandas as pd

from gaitray.cell import Cell
from gaitray.report.content import Row, Section, Table
from gaitray.report.grid import Grid, distinct, grouped
from gaitray.report.outcomes import Outcome
from gaitray.report.wording import Number, heading, percent, plain

_HEADER = ["backbone", "true class", "subjects", "precision", "recall", "F1"]
_MOST_COLUMNS = 12  # with more classes than this, a confusion matrix is no longer readable


def section(grid: Grid, outcomes: list[Outcome]) -> Section:
    confusions = {
        cell: scores.confusion
        for cell in grid.featured
        if (scores := grid.scores.get(cell)) and scores.confusion is not None
        if not grid.incomplete([cell]) and not grid.is_repeat(cell)
    }
    groups = grouped(confusions, heading).values()
    return Section("Classes", [_table(grid, {c: confusions[c] for c in own}) for own in groups])


def class_metrics(confusion: pd.DataFrame) -> pd.DataFrame:
    """By true class. The precision of a class that is never predicted is NaN."""
    right = pd.Series({name: confusion.at[name, name] for name in confusion.index})
    predicted, true = confusion.sum()[right.index], confusion.sum(axis=1)
    return pd.DataFrame(
        {
            "precision": right / predicted,
            "recall": right / true,
            "f1": 2 * right / (predicted + true),
        }
    )


def _table(grid: Grid, confusions: dict[Cell, pd.DataFrame]) -> Table:
    classes = distinct(name for confusion in confusions.values() for name in confusion.columns)
    columns = classes if len(classes) <= _MOST_COLUMNS else []
    rows: list[Row] = []
    for cell, confusion in confusions.items():
        shares = confusion.div(confusion.sum(axis=1), axis=0).reindex(columns=columns, fill_value=0)
        design = grid.arms[cell].design
        sizes = dict(zip(design.classes, design.class_sizes, strict=True))
        for name, metrics in class_metrics(confusion).iterrows():
            numbers = [Number("never named") if pd.isna(v) else percent(v) for v in metrics]
            numbers += map(percent, shares.loc[name])
            rows.append([cell.backbone, str(name), plain(sizes[name]), *numbers])
    confusion_note = (
        "The last columns are the confusion matrix: how each true class was predicted."
        if columns
        else "There are too many classes to show their confusion."
    )
    return Table(
        f"Each class on clean images (%): {heading(next(iter(confusions)))}",
        [*_HEADER, *(f"as {name}" for name in columns)],
        rows,
        f"Subjects count equally, and repeats are pooled. {confusion_note}",
    )
