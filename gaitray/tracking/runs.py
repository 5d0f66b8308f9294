"""What MLflow should hold: a run for each cell and search candidate, and one for the study."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from gaitray.analysis import analyse
from gaitray.cell import Cell
from gaitray.files import file_stem
from gaitray.keys import digest
from gaitray.results.record import Method
from gaitray.results.tables import Results

Metric = tuple[str, float, int]  # name, value, step

_STATUS = {"done": "FINISHED", "failed": "FAILED", "waiting": "SCHEDULED"}
_CANDIDATE_STATUS = {"complete": "FINISHED", "failed": "FAILED", "pruned": "KILLED"}
_OVERALL = ("accuracy", "balanced_accuracy", "low", "high")
_QUALITY = ("psnr", "ssim", "psnr_hidden")
_TESTED = ["estimate"] + [
    f"{scope}_{name}" for scope in ("procedure", "cohort") for name in ("low", "high", "p_adjusted")
]


@dataclass(frozen=True)
class Run:
    name: str
    tags: dict[str, str]
    params: dict[str, str]
    metrics: list[Metric] = field(default_factory=list)
    status: str = "FINISHED"

    @cached_property
    def digest(self) -> str:
        return digest(self)


def runs_of(results: Results, stamp: str) -> list[Run]:
    """The study's run is last, so that finding it finished means that all are there."""
    record = results.record
    runs = [*_candidates(results), *_cells(results)]  # the UI lists the last one first
    facts = {"fingerprint", "samples", "subjects", "folds", "repeats", "seed", "metric"}
    runs.append(
        Run(
            record.name,
            {"kind": "study", "gaitray.holds": f"{stamp}/{len(runs) + 1}"},
            _params(record.model_dump(include=facts) | record.provenance),
        )
    )
    data = {"data": "generated" if record.generated else "own"}
    return [replace(run, tags=run.tags | data) for run in runs]


def _cells(results: Results) -> Iterator[Run]:
    record = results.record
    metrics: dict[Cell, list[Metric]] = defaultdict(list)
    for cell, row in _rows(results.cells):
        metrics[cell] += _metrics(row, _OVERALL)
    for cell, row in _rows(results.identification):
        metrics[cell] += _metrics(row, ("rank1", "rank5"))
    study = analyse(results)
    for cell, scores in study.scores.items():
        for (repeat, fold), row in scores.by_split.items():
            metrics[cell] += _metrics(row, _OVERALL[:2], "split_", repeat * record.folds + fold)
    for cell, row in _rows(results.comparisons, "_a"):
        other = [row[f"{axis}_b"] for axis in Cell._fields]
        # Named by the first axis that differs, so that all cells share a few metric names.
        against = next(value for value, own in zip(other, cell, strict=True) if value != own)
        question = re.sub(r"\W+", "_", row["question"])  # MLflow refuses most punctuation
        metrics[cell] += _metrics(row, _TESTED, f"{question}/{file_stem(against)}/")
    qualities = {
        (row["occlusion"], row["mode"], row["method"], row["protocol"]): row
        for row in results.restoration.to_dict("records")
    }
    for state in record.cells:
        cell = state.cell
        quality = qualities.get((cell.occlusion, cell.mode, cell.method, cell.protocol), {})
        tags = {"kind": "cell"} | ({"reason": state.reason} if state.reason else {})
        tags |= {"leaky": "true"} if study.is_leaky(cell) else {}
        if study.pooled(cell) != cell:
            metrics[cell] += [
                (f"views_pooled/{n}", v, step) for n, v, step in metrics[study.pooled(cell)]
            ]
        defaults = Cell._field_defaults
        yield Run(
            " ".join(value for axis, value in cell._asdict().items() if value != defaults.get(axis))
            + " (leaky)" * ("leaky" in tags),
            tags,
            _params(cell._asdict())
            | _settings("backbone", record.backbones[cell.backbone])
            | _settings("method", record.restorers.get(cell.method)),
            # A partial accuracy would be sorted and plotted beside whole ones.
            metrics[cell] + _metrics(quality, _QUALITY) if state.state == "done" else [],
            _STATUS[state.state],
        )


def _candidates(results: Results) -> Iterator[Run]:
    for row in results.candidates.to_dict("records"):
        site = {
            name: row[name] for name in ("model", "scope", "protocol", "repeat", "fold", "number")
        }
        settings = {
            # Integers come back as floats from a column that other models leave blank.
            name.removeprefix("setting_"): re.sub(r"^(-?\d+)\.0$", r"\1", str(value))
            for name, value in row.items()
            if name.startswith("setting_") and pd.notna(value)
        }
        yield Run(
            "{model} {scope} split {repeat}.{fold} candidate {number}".format(**site),
            {"kind": "search", "state": row["state"], "chosen": str(row["chosen"]).lower()},
            _params(settings | site),
            _metrics(row, ("score", "budget")),
            _CANDIDATE_STATUS[row["state"]],
        )


def _rows(table: pd.DataFrame, side: str = "") -> Iterator[tuple[Cell, dict[str, Any]]]:
    for row in table.to_dict("records"):
        yield Cell(*(row[axis + side] for axis in Cell._fields)), row


def _metrics(row: dict[str, Any], names: Any, prefix: str = "", step: int = 0) -> list[Metric]:
    return [(prefix + name, float(row[name]), step) for name in names if pd.notna(row.get(name))]


def _settings(prefix: str, method: Method | None) -> dict[str, str]:
    if method is None:
        return {}
    searched = dict.fromkeys((method.search or {}).get("space", ()), "searched")
    return _params(
        {f"{prefix}.{key}": value for key, value in (method.settings | searched).items()}
    )


def _params(values: dict[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in values.items()}
