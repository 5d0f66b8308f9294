"""Picking a cell by a few words, such as `task=gender,backbone=cnn,occlusion=head`."""

import re

from gaitray.errors import InputError, unknown
from gaitray.study.record import Cell, Record


def select_cell(record: Record, words: str, like: Cell | None = None) -> Cell:
    """An axis that is not named follows `like`, then its default, then its only value."""
    given = _parse(words)
    cells = [state.cell for state in record.cells]
    for axis in [*given, *(axis for axis in Cell._fields if axis not in given)]:
        values = list(dict.fromkeys(getattr(cell, axis) for cell in cells))
        if axis in given and given[axis] not in values:
            raise InputError(f"In '{words}': {unknown(axis, given[axis], values)}")
        preferred = (given.get(axis), getattr(like, axis, None), Cell._field_defaults.get(axis))
        found = [value for value in preferred if value in values] or values
        if found is values and len(values) > 1:
            raise InputError(f"'{words}' fits several cells: add {axis}=, one of {values}.")
        cells = [cell for cell in cells if getattr(cell, axis) == found[0]]
    return cells[0]


def _parse(words: str) -> dict[str, str]:
    given = {}
    # A variant's name has commas of its own, in brackets: cnn[epochs=5,size=64].
    for part in re.split(r",(?![^\[]*\])", words):
        axis, _, value = (piece.strip() for piece in part.partition("="))
        if axis not in Cell._fields:
            raise InputError(
                f"Write a cell as AXIS=VALUE,...: {unknown('axis', axis, Cell._fields)}"
            )
        given[axis] = value
    return given
