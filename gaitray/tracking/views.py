"""Saved views of the UI: the columns and charts that suit cells, models and searches."""

import json
import time
from typing import TYPE_CHECKING, Any

from gaitray.cell import Cell
from gaitray.tracking.client import patiently
from gaitray.tracking.run import PARTIAL

if TYPE_CHECKING:
    from gaitray.results.record import Record
    from gaitray.tracking.backend import Backend

VIEWS = ("cells", "models", "searches")
_KIND = "mlflow.experimentKind"
_BY_NAME = {"orderByKey": "tags.`mlflow.runName`", "orderByAsc": True}


def link(experiment: str, view: str) -> str:
    """Returns a view's address within the UI, which would else open a layout with no runs."""
    query = f"workflowType=machine_learning&viewStateShareKey=gaitray-{view}"
    return f"#/experiments/{experiment}/runs?{query}"


def save_views(backend: "Backend", record: "Record") -> None:
    held = patiently(backend.client.get_experiment, backend.experiment_id).tags
    for name, text in view_tags(record, held).items():
        patiently(backend.client.set_experiment_tag, backend.experiment_id, name, text)


def view_tags(record: "Record", held: dict[str, str]) -> dict[str, str]:
    """Returns the experiment's tags to set. A view that a user has saved anew stays theirs."""
    # Without a kind the UI guesses one, and writes it down while the page is loading.
    tags = {} if _KIND in held else {_KIND: "custom_model_development"}
    now = int(1000 * time.time())
    for name, view in zip(VIEWS, (_cells(record), _models(), _searches(record)), strict=True):
        tag, state = f"mlflow.sharedViewState.gaitray-{name}", json.dumps(view)
        old = json.loads(held.get(tag, "{}"))
        if old.get("state") != state and old.get("createdAt") == old.get("updatedAt"):
            saved = {"name": name.capitalize(), "createdAt": now, "updatedAt": now, "state": state}
            tags[tag] = json.dumps(saved)
    return tags


def _cells(record: "Record") -> dict[str, Any]:
    from gaitray.tasks import KINDS

    names = [name for kind in record.tasks.values() for name in KINDS[kind].metrics]
    names = sorted(dict.fromkeys(names), key=lambda name: name != record.metric)
    metrics = [name + end for name in names for end in ("", "_low", "_high")]
    metrics += ["rank5", *(PARTIAL + name for name in names), "splits_done", "fit_seconds"]
    axes = [axis for axis in Cell._fields if len({getattr(c, axis) for c in record.grid}) > 1]
    chart = {"type": "BAR", "metricKey": names[0], "selectedMetricKeys": names[:1]}
    return _view("cell", metrics, axes, [], [chart]) | _BY_NAME


def _models() -> dict[str, Any]:
    metrics = ["fit_seconds", f"{PARTIAL}fit_seconds", "fits", "loss", f"{PARTIAL}loss"]
    line = {"type": "LINE", "xAxisKey": "step", "lineSmoothness": 0}
    charts = [line | {"metricKey": name} for name in ("loss", f"{PARTIAL}loss")]
    charts.append({"type": "BAR", "metricKey": "fit_seconds"})
    return _view("model", metrics, [], ["role"], charts) | _BY_NAME


def _searches(record: "Record") -> dict[str, Any]:
    models = (*record.backbones.values(), *record.restorers.values())
    spaces = list(dict.fromkeys(tuple(m.search["space"]) for m in models if m.search))[:5]
    # A chart leaves out the candidates that lack one of its settings, so each space has its own.
    charts = [
        {"type": "PARALLEL", "selectedParams": s, "selectedMetrics": ["score"]} for s in spaces
    ]
    settings = list(dict.fromkeys(name for space in spaces for name in space))
    view = _view("search", ["score", "budget"], settings, ["state", "chosen"], charts)
    return view | {"orderByKey": "metrics.`score`", "orderByAsc": False}


def _view(
    kind: str, metrics: list[str], params: list[str], tags: list[str], charts: list[dict]
) -> dict[str, Any]:
    groups = {"metrics": metrics, "params": params, "tags": tags}
    columns = [f"{group}.`{name}`" for group, names in groups.items() for name in names]
    widths = {"attributes.`Run Name`": 300, "runDateAndNestInfo": 150}
    widths |= {column: 8 * len(column.partition(".")[2]) + 30 for column in columns}
    placed = {"metricSectionId": "main", "deleted": False, "isGenerated": False}
    main = {"uuid": "main", "name": "Overview", "display": True, "columns": 1, "cardHeight": 450}
    rest = {"uuid": "rest", "name": "Model metrics", "display": False}
    return {
        "searchFilter": f"tags.kind = '{kind}'",
        "selectedColumns": columns,
        "columnOrder": list(widths),
        "columnWidths": widths,
        "runsHiddenMode": "SHOW_ALL",
        "compareRunCharts": [
            chart | placed | {"uuid": f"chart-{number}"} for number, chart in enumerate(charts)
        ],
        "compareRunSections": [main, rest],
        "isAccordionReordered": True,
    }
