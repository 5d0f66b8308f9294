"""Picking a cell by a few words, such as `task=gender,backbone=cnn,occlusion=head`."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from gaitray.cell import Cell
from gaitray.errors import InputError, unknown

Words = str | Mapping[str, Any] | tuple[Any, ...]  # or a row of `Results.cells`


def select_cell(
    among: Iterable[Cell], words: Words, like: Cell | None = None, either: tuple[str, ...] = ()
) -> Cell:
    """Finds the one cell. An axis not named follows `like`, then its default, then its only value.

    For the axes in `either`, the first value will do.
    """
    given, cells = _parse(words), list(among)
    words = ",".join(f"{axis}={value}" for axis, value in given.items())
    for axis in [*given, *(axis for axis in Cell._fields if axis not in given)]:
        values = list(dict.fromkeys(getattr(cell, axis) for cell in cells))
        if axis in given and given[axis] not in values:
            raise InputError(f"In '{words}': {unknown(axis, given[axis], values)}")
        preferred = (given.get(axis), getattr(like, axis, None), Cell._field_defaults.get(axis))
        found = [value for value in preferred if value in values] or values
        if found is values and len(values) > 1 and axis not in either:
            raise InputError(f"'{words}' fits several cells: add {axis}=, one of {values}.")
        cells = [cell for cell in cells if getattr(cell, axis) == found[0]]
    return cells[0]


def as_mapping(words: Words) -> dict[str, Any]:
    """Reads text, a dict, a Series or a named tuple as values by name."""
    if isinstance(words, str):
        # A variant's name has commas of its own, in brackets: cnn[epochs=5,size=64].
        parts = (part.partition("=") for part in re.split(r",(?![^\[]*\])", words))
        return {axis.strip(): value.strip() for axis, _, value in parts}
    if hasattr(words, "_asdict"):
        return words._asdict()
    if not hasattr(words, "keys") or isinstance(words, pd.DataFrame):
        raise InputError("Give a cell as AXIS=VALUE,..., a dict, or one row of `results.cells`.")
    return dict(words)


def _parse(words: Words) -> dict[str, str]:
    named = as_mapping(words)
    given = {axis: named[axis] for axis in Cell._fields if axis in named}
    if len(given) < min(len(named), len(Cell._fields)):  # a whole row has other columns too
        wrong = next(axis for axis in named if axis not in given)
        raise InputError(f"Write a cell as AXIS=VALUE,...: {unknown('axis', wrong, Cell._fields)}")
    return given
