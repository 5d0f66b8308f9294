"""Distributed studies for gait research, with statistics that say which differences are real."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gaitray.errors import InputError, UnfinishedError, refuse_windows

if TYPE_CHECKING:
    from gaitray import stats
    from gaitray.api import (
        clean,
        compare,
        doctor,
        export,
        load_results,
        plan,
        predict,
        run,
        status,
        write_report,
    )

__all__ = [
    "InputError",
    "UnfinishedError",
    "clean",
    "compare",
    "doctor",
    "export",
    "load_results",
    "plan",
    "predict",
    "run",
    "stats",
    "status",
    "write_report",
]


def __getattr__(name: str) -> Any:
    """Loads on first use, so that the command and the workers start quickly."""
    if name == "stats":
        return import_module("gaitray.stats")
    if name in __all__:
        refuse_windows()
        return getattr(import_module("gaitray.api"), name)
    raise AttributeError(f"module 'gaitray' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
