"""Precision, recall, F1 and confusion for each class, on clean images."""

import pandas as pd

from gaitray.analysis import Analysis
from gaitray.analysis.grid import distinct, grouped
from gaitray.cell import Cell
from gaitray.report.content import Row, Section, Table
from gaitray.report.units import Number
from gaitray.report.wording import heading, percent, plain

_HEADER = ["backbone", "true class", "subjects", "precision", "recall", "F1"]
_MOST_COLUMNS = 12  # with more classes than this, a confusion matrix is no longer readable


def section(study: Analysis) -> Section:
    cells = [c for c in study.baselines if c in study.scores]
    confusions = {c: found for c in cells if (found := study.scores[c].confusion) is not None}
    groups = grouped(confusions, lambda cell: heading(study, cell)).values()
    return Section("Classes", [_table(study, {c: confusions[c] for c in own}) for own in groups])


def _table(study: Analysis, confusions: dict[Cell, pd.DataFrame]) -> Table:
    classes = distinct(name for confusion in confusions.values() for name in confusion.columns)
    columns = classes if len(classes) <= _MOST_COLUMNS else []
    rows: list[Row] = []
    for cell, confusion in confusions.items():
        shares = confusion.div(confusion.sum(axis=1), axis=0).reindex(columns=columns, fill_value=0)
        design = study.arms[cell].design
        sizes = dict(zip(design.classes, design.class_sizes, strict=True))
        for name, metrics in study.scores[cell].by_class.iterrows():
            numbers = [Number("never named") if pd.isna(v) else percent(v) for v in metrics]
            numbers += map(percent, shares.loc[name])
            rows.append([cell.backbone, str(name), plain(sizes[name]), *numbers])
    confusion_note = (
        "The last columns are the confusion matrix: how each true class was predicted."
        if columns
        else "There are too many classes to show their confusion."
    )
    return Table(
        f"Each class on clean images (%): {heading(study, next(iter(confusions)))}",
        [*_HEADER, *(f"as {name}" for name in columns)],
        rows,
        f"Subjects count equally, and repeats are pooled. {confusion_note}",
        folded=len(rows) > 24,
    )
