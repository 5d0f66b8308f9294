"""Opens what earlier releases stored."""

from typing import Any

from gaitray.cell import Cell
from gaitray.protocols import from_format_1
from gaitray.tasks import kind_of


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
