"""The runs of a study: one for each cell, trained model and search candidate, and its own."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from gaitray.cell import Cell
from gaitray.files import file_stem
from gaitray.keys import digest
from gaitray.results.record import CellState, Method, Record
from gaitray.results.training import Training
from gaitray.tasks import Scores
from gaitray.tracking import descriptions
from gaitray.tracking.descriptions import Row, TrainedModel
from gaitray.tracking.run import FAILED, FINISHED, KILLED, PARTIAL, RUNNING, Run, key_of

STUDY = key_of("study", {})

_CANDIDATE_STATUS = {"complete": FINISHED, "failed": FAILED, "pruned": KILLED}
_SITE = ("model", "scope", "protocol", "repeat", "fold", "number")
_FACTS = {"fingerprint", "samples", "subjects", "folds", "repeats", "seed", "metric"}
_TESTED = ["estimate"] + [
    f"{scope}_{name}" for scope in ("procedure", "cohort") for name in ("low", "high", "p_adjusted")
]


class Known(NamedTuple):
    """What is known of a cell so far."""

    status: str
    splits: tuple[int, int]  # those done, and all
    models: list[TrainedModel]
    scores: Scores | None = None
    whole: dict[str, float] = {}  # the metrics of a finished cell, with `low` and `high`
    tests: list[Row] = []  # rows of comparisons.csv
    verdicts: list[Row] = []  # rows of verdicts.csv
    pooled: bool = False  # the tests are of all its views together


def cell_run(record: Record, state: CellState, known: Known) -> Run:
    cell, scores, leaky = state.cell, known.scores, record.protocols[state.cell.protocol].leaky
    tags = _data(record) | ({"leaky": "true"} if leaky else {})
    tags |= {"reason": state.reason} if state.reason else {}
    metrics = {"splits_done": float(known.splits[0])}
    for (repeat, fold), values in scores.by_split.items() if scores else ():
        metrics |= {f"split_{name}/{repeat}.{fold}": value for name, value in values.items()}
    tested, overall = (scores.arm.metric, scores.overall) if scores else ("", {})
    if known.status == FINISHED:
        metrics |= known.whole | _test_metrics(known)
        metrics |= {f"{tested}_{end}": metrics[end] for end in ("low", "high") if end in metrics}
        for model in known.models:
            if model.is_classifier and model.finished and model.training:
                metrics["fit_seconds"] = model.training.fit_seconds
    else:  # under its own name, it would be sorted and plotted beside whole ones
        metrics |= {PARTIAL + name: value for name, value in overall.items()}
    lines = descriptions.score(record, tested, metrics, known.splits, state.reason, leaky)
    lines += descriptions.models(known.models)
    lines += descriptions.verdicts(known.tests, known.verdicts, known.pooled)
    return Run(
        kind="cell",
        name=name_of(cell) + " (leaky)" * leaky,
        status=known.status,
        params=cell._asdict(),
        settings=_settings("backbone", record.backbones[cell.backbone])
        | _settings("method", record.restorers.get(cell.method)),
        tags=tags,
        metrics=numbers(metrics),
        description=descriptions.joined(record, lines),
        span=_span(model.training for model in known.models),
    )


def model_run(
    record: Record, model: Cell, status: str, training: Training | None, origin: list[str]
) -> Run:
    """`origin` holds the keys of the jobs that do nothing but fit it."""
    if model.backbone:
        settings = _settings("backbone", record.backbones[model.backbone])
    else:
        settings = _settings("method", record.restorers[model.method])
    prefix, metrics, curves = PARTIAL * (status != FINISHED), {}, {}
    if training:
        metrics = {"fits": training.splits, f"{prefix}fit_seconds": training.fit_seconds}
        curves = {prefix + file_stem(name): curve for name, curve in training.curves.items()}
    return Run(
        kind="model",
        name=f"{name_of(model)} (model)",
        status=status,
        params=_model_params(model),
        settings=settings,
        tags=_data(record) | {"role": "classifier" if model.backbone else "restorer"},
        metrics=numbers(metrics),
        curves=curves,
        description=descriptions.joined(record, descriptions.training(training)),
        span=_span([training]),
        origin=digest([settings, origin]),
    )


def model_key(model: Cell) -> str:
    return key_of("model", _model_params(model))


def candidate_run(record: Record, row: Row) -> Run:
    """`row` is one of candidates.csv."""
    site = {name: row[name] for name in _SITE}
    settings = {
        # Integers come back as floats from a column that other models leave blank.
        name.removeprefix("setting_"): re.sub(r"^(-?\d+)\.0$", r"\1", str(value))
        for name, value in row.items()
        if name.startswith("setting_") and pd.notna(value)
    }
    measures = [name for name in row if name not in site and not name.startswith("setting_")]
    return Run(
        kind="search",
        name="{model} {scope} split {repeat}.{fold} candidate {number}".format(**site),
        status=_CANDIDATE_STATUS[row["state"]],
        params=_texts(settings | site),
        tags=_data(record) | {"state": row["state"], "chosen": str(row["chosen"]).lower()},
        metrics=numbers({name: row[name] for name in measures}),
    )


def study_run(
    record: Record, status: str, experiment: str, summary: str, trained: Iterable[Training] = ()
) -> Run:
    return Run(
        kind="study",
        name=record.name,
        status=status,
        settings=_texts(record.model_dump(include=_FACTS) | record.provenance),
        tags=_data(record),
        description=descriptions.study(record, experiment, summary, status == RUNNING),
        span=_span(trained),
    )


def name_of(cell: Cell) -> str:
    usual = Cell._field_defaults
    return " ".join(v for axis, v in cell._asdict().items() if v and v != usual.get(axis))


def numbers(row: Mapping[str, Any]) -> dict[str, float]:
    """Keeps the values that are numbers, and not missing."""
    kept = (name for name, value in row.items() if not isinstance(value, str | bool | None))
    return {name: float(row[name]) for name in kept if row[name] == row[name]}


def _test_metrics(known: Known) -> dict[str, float]:
    metrics: dict[str, float] = {}
    for row in known.tests:
        # Named by the first axis that differs, so that all cells share a few metric names.
        against = file_stem(descriptions.differences(row)[0][1])
        question = re.sub(r"\W+", "_", row["question"])  # MLflow refuses most punctuation
        prefix = f"{'views_pooled/' * known.pooled}{question}/{against}/"
        metrics |= {prefix + name: row[name] for name in _TESTED}
    return metrics


def _span(trained: Iterable[Training | None]) -> tuple[float, float] | None:
    if not (known := [training for training in trained if training]):
        return None
    return min(one.started for one in known), max(one.ended for one in known)


def _model_params(model: Cell) -> dict[str, str]:
    return {axis: value for axis, value in model._asdict().items() if value and axis != "subset"}


def _data(record: Record) -> dict[str, str]:
    return {"data": "generated" if record.generated else "own"}


def _settings(prefix: str, method: Method | None) -> dict[str, str]:
    if method is None:
        return {}
    searched = dict.fromkeys((method.search or {}).get("space", ()), "searched")
    return _texts({f"{prefix}.{key}": value for key, value in (method.settings | searched).items()})


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in values.items()}
