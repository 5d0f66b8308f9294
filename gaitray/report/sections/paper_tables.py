"""A source paper's tables, each published row above this study's."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gaitray.analysis import Analysis
from gaitray.analysis.counterparts import CITATIONS, counterpart, published
from gaitray.analysis.grid import distinct
from gaitray.analysis.questions import body_part
from gaitray.report.content import Block, Row, Section, Table
from gaitray.report.units import Number
from gaitray.report.wording import percent, plain

_TITLES = {
    "5": "gender on clean images",
    "6": "age on clean images",
    "7": "block occlusions",
    "8": "component occlusions",
    "9": "quality of restored blocks",
    "10": "quality of restored components",
    "11": "restored blocks",
    "12": "restored components",
    "13": "classifiers on restored blocks",
    "14": "classifiers on restored components",
    "15": "CNN and ResNet18",
}
_SOURCES = {False: "this study", True: "this study, leaky split by image"}
_DIGITS = {"psnr": 2, "ssim": 4}
_SAME_CONDITION = "casia-b-same-condition"


def section(study: Analysis) -> Section:
    tables = {"occlusion": _occlusion, "identification": _identification}
    paper = study.record.paper
    return Section("Beside the published tables", list(tables[paper](study)) if paper else [])


def _occlusion(study: Analysis) -> Iterator[Block]:
    yield (
        f"Published figures are from {CITATIONS['occlusion']}. The data differ: the paper's are "
        "private, and it reports one 80/20 split. As there, scores are plain accuracy, and "
        "restored images go to classifiers retrained on them (train_on: matched)."
    )
    protocols = {name: _SOURCES[found.leaky] for name, found in study.record.protocols.items()}
    values = published("occlusion").rename(columns={"class": "label"})
    for number, table in sorted(values.groupby("table"), key=lambda item: int(item[0])):
        keys = ["task", "backbone", "metric"] if table["task"].any() else ["metric"]
        restored = table["mode"].nunique() > 1
        columns = table["occlusion"] + (table["mode"] != "none").map(
            {True: " restored" * restored, False: ""}
        )
        if table["label"].any():
            columns = table["label"].replace("", "all")
        table = table.assign(column=columns)
        header = distinct(columns)
        rows: list[Row] = []
        for key, line in table.groupby(keys, sort=False):
            entries = {entry.column: entry for entry in line.itertuples()}
            for source in [None, *protocols]:
                numbers = [_entry(study, entries.get(column), source) for column in header]
                if any(number.value is not None for number in numbers):
                    rows.append([*key, protocols[source] if source else "published", *numbers])
        title = f"Paper's Table {number}: {_TITLES[number]}"
        note = "Scores in %, PSNR in dB. The data differ from the paper's."
        yield Table(title, [*keys, "source", *header], rows, note)


def _entry(study: Analysis, entry: Any, protocol: str | None) -> Number:
    """Writes the published value, or with a `protocol` this study's."""
    if entry is None:
        return Number("")
    value = _measured(study, entry, protocol) if protocol else float(entry.value)
    if entry.metric in _DIGITS:
        return plain(value, _DIGITS[entry.metric])
    return plain(None if value is None else 100 * value, 1 if protocol else 0)


def _measured(study: Analysis, entry: Any, protocol: str) -> float | None:
    cell = counterpart(study, entry.task, entry.backbone, entry.occlusion, entry.mode)
    cell = cell._replace(protocol=protocol)
    if entry.metric in _DIGITS:
        key, quality = ["occlusion", "mode", "method", "protocol"], study.results.restoration
        measured = pd.Series() if quality.empty else quality.set_index(key)[entry.metric]
        return measured.dropna().to_dict().get(tuple(getattr(cell, column) for column in key))
    if cell not in study.cells or study.incomplete([cell]):
        return None
    scores = study.scores[cell]
    if entry.metric in scores.overall:
        return scores.overall[entry.metric]
    return scores.by_class[entry.metric].dropna().get(entry.label)


def _identification(study: Analysis) -> Iterator[Block]:
    yield (
        f"Published figures are from {CITATIONS['identification']}. The data may differ: the paper "
        f"has all 124 subjects of CASIA-B and appears to count single frames. This study has "
        f"{study.record.subjects}; the fewer the subjects, the easier they are to tell apart."
    )
    cells = [
        cell
        for cell in study.cells
        if cell.train_on == cell.occlusion == "clean"
        and study.record.protocols[cell.protocol].rule == _SAME_CONDITION
    ]
    for probe, table in published("identification").groupby("condition", sort=False):
        views = distinct(table["view"])
        rows: list[Row] = []
        for part, line in table.groupby("region", sort=False):
            rows.append([part, "published", *(percent(float(value)) for value in line["rank1"])])
            for cell in cells:
                if (
                    cell.subset == probe
                    and body_part(study.record.backbones[cell.backbone]) == part
                ):
                    by_walk = study.record.protocols[cell.protocol].by_walk
                    source = f"this study: {cell.backbone}" + ", by walk" * by_walk
                    found = study.rank_by_view(cell, 1)
                    rows.append([part, source, *(percent(found.get(view)) for view in views)])
        title = f"Paper's rank-1 accuracy by view (%): {probe}"
        yield Table(
            title, ["region", "source", *views], rows, "The data may differ from the paper's."
        )
