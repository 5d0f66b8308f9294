"""The entries of a study's lists: a name, its settings, and their variants."""

import dataclasses
import itertools
import math
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from gaitray.errors import unknown
from gaitray.spec.document import Document, Place

MAX_VARIANTS = 1000

T = TypeVar("T")


def unpack(document: Document, entry: Any, place: Place) -> tuple[str, dict[str, Any]]:
    if isinstance(entry, str):
        return entry, {}
    if isinstance(entry, dict) and len(entry) == 1:
        [(kind, settings)] = entry.items()
        if settings is None or isinstance(settings, dict):
            return kind, dict(settings or {})
    raise document.error(
        place, "write each entry as `- name`, or `- name: {setting: value}` with one name."
    )


def look_up(document: Document, known: Mapping[str, T], what: str, kind: str, place: Place) -> T:
    if kind not in known:
        raise document.error(place, unknown(what, kind, known))
    return known[kind]


def check_settings(document: Document, cls: Any, given: Mapping[str, Any], place: Place) -> None:
    valid = [field.name for field in dataclasses.fields(cls) if field.init]
    for key in given:
        if key not in valid:
            raise document.error((*place, key), unknown("setting", key, valid))


def build(document: Document, cls: type[T], settings: Mapping[str, Any], place: Place) -> T:
    """A dataclass from its settings as typed. Files are relative to the document."""
    check_settings(document, cls, settings, place)
    values = dict(settings)
    for key, value in settings.items():
        if value in ("none", "None") and _takes(cls, key, type(None)):
            values[key] = None
        elif isinstance(value, str) and _takes(cls, key, Path):
            values[key] = document.resolve(value)
            if not values[key].is_file():
                raise document.error((*place, key), f"there is no file {values[key]}.")
        elif isinstance(value, str) and _takes(cls, key, tuple):
            values[key] = [value]
    return document.parse(cls, values, place)


def variants(
    document: Document, cls: type[T], kind: str, settings: dict[str, Any], place: Place
) -> Iterator[tuple[str, T]]:
    """One named instance for each combination of the settings that are given as lists."""
    name = document.parse(str, settings.pop("name", kind), (*place, "name"))
    check_settings(document, cls, settings, place)
    swept = {
        key: values
        for key, values in settings.items()
        if isinstance(values, list)
        and values
        and (not _takes(cls, key, tuple) or _depth(values) > _depth(getattr(cls, key, ())))
    }
    if math.prod(map(len, swept.values())) > MAX_VARIANTS:
        raise document.error(
            place, f"its lists make more than the limit of {MAX_VARIANTS} variants."
        )
    for values in itertools.product(*swept.values()):
        point = dict(zip(swept, values, strict=True))
        label = ",".join(f"{key}={_spell(value)}" for key, value in point.items())
        yield f"{name}[{label}]" if label else name, build(document, cls, settings | point, place)


def _takes(cls: type, key: str, kind: type) -> bool:
    hint = typing.get_type_hints(cls)[key]
    return any((typing.get_origin(h) or h) is kind for h in (hint, *typing.get_args(hint)))


def _depth(value: Any) -> int:
    if not isinstance(value, list | tuple):
        return 0
    return 1 + max(map(_depth, value), default=0)


def _spell(value: Any) -> str:
    return "+".join(map(_spell, value)) if isinstance(value, list) else str(value)
