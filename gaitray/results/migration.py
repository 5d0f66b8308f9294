"""Opens what earlier releases stored."""

from typing import TYPE_CHECKING, Any

from gaitray.cell import Cell
from gaitray.protocols import from_format_1
from gaitray.tasks import kind_of

if TYPE_CHECKING:
    from gaitray.results.record import Record

_METHODS = {"__all__": {"kind", "settings", "search", "uses_mask"}}
_FORMAT_1: dict[str, Any] = {
    **dict.fromkeys(("format", "name", "note", "generated", "fingerprint", "samples"), True),
    **dict.fromkeys(("subjects", "folds", "repeats", "seed", "metric", "alpha", "margin"), True),
    **dict.fromkeys(("paper", "classes", "figure", "settings", "gaps"), True),
    "backbones": _METHODS,
    "restorers": _METHODS,
    "regions": {"__all__": {"kind", "family", "settings", "hidden", "pixels"}},
    "cells": {"__all__": {"cell", "state", "reason", "gallery"}},
}


def as_format_1(record: "Record") -> str:
    """Returns the JSON that format 1 hashed: the fields that it had, but for the provenance."""
    return record.model_copy(update={"format": 1}).model_dump_json(include=_FORMAT_1)


def record_from_format_1(record: dict[str, Any]) -> dict[str, Any]:
    """Format 1 told the kinds of tasks, protocols, probes and controls only by their names."""
    try:
        cells, protocols = [], {}
        for state in record["cells"]:
            cell = Cell(*state["cell"])
            protocols[cell.protocol], subset = from_format_1(cell.protocol, cell.subset)
            cells.append(state | {"subset": subset})
        for name, model in (*record["backbones"].items(), *record["restorers"].items()):
            model["control"] = f"{name}-default" if model.get("search") else ""
        tasks = {name: kind_of(name) for name in record["classes"]}
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError("it is not of format 1") from error
    return record | {"format": 2, "tasks": tasks, "protocols": protocols, "cells": cells}
