"""Keys: hashes of everything that determines a result. They name stored jobs, and give seeds."""

import hashlib
import inspect
import json
import sys
from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

C = TypeVar("C", bound=type)

SOURCE_DIGEST = "__source_digest__"  # set on a user's module: it stands for the module in keys


def key_names(name: str, /, *settings: str, **renamed: str) -> Callable[[C], C]:
    """Pins the names under which a dataclass enters keys, so that refactoring changes no key.

    `name` stands for the class, and `settings` are the fields that it declared when it was first
    released. Renaming one of them fails here, until it is given as `old_name="new_name"`. A field
    added later is not listed: it enters a key only while it differs from its default.
    """

    def pin(cls: Any) -> Any:
        names = {field: field for field in settings} | {new: old for old, new in renamed.items()}
        if lost := names.keys() - {field.name for field in fields(cls)}:
            raise TypeError(f"{cls.__name__} has no field {lost.pop()}: give it as old='new'")
        cls._key_names = name, names
        return cls

    return pin


@dataclass(frozen=True, eq=False)
class Keyed:
    """A node of the plan. A field with `compare=False` does not affect results, or the key."""

    @cached_property
    def key(self) -> str:
        return digest(_contents(self))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"key": self.key}  # a worker may not see the files that it hashes


def digest(value: Any) -> str:
    """Hashes JSON values, dataclasses, arrays of numbers, and files by their content."""
    text = json.dumps(value, default=_plain, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def class_identity(cls: type) -> list[Any]:
    """Returns how keys know a class: its code's origin, its name, and its methods' versions."""
    module = sys.modules.get(cls.__module__)
    origin = "" if _is_built_in(cls) else source_digest(module) if module else cls.__module__
    versions = [vars(base)["version"] for base in cls.__mro__ if "version" in vars(base)]
    return [origin, vars(cls).get("_key_names", [cls.__name__])[0], versions]


def source_digest(module: Any) -> str:
    """Returns what stands for a module's code in keys. For a library, that is only its name."""
    return getattr(module, SOURCE_DIGEST, module.__name__)


def has_own_name(cls: type) -> bool:
    """Whether its name tells a class from all others. One made by a function may share it."""
    return getattr(sys.modules.get(cls.__module__), cls.__name__, None) is cls


def _plain(value: Any) -> Any:
    if isinstance(value, Keyed):
        return value.key
    if isinstance(value, np.ndarray):
        kind = "<f8" if value.dtype.kind == "f" else "<i8"
        return hashlib.sha256(value.astype(kind, casting="safe").tobytes()).hexdigest()
    if isinstance(value, Path):
        status = value.stat()
        return _file_digest(value, status.st_size, status.st_ctime_ns)
    if is_dataclass(value):
        return _contents(value)
    raise TypeError(f"a setting cannot be a {type(value).__name__}")


def _contents(value: Any) -> list[Any]:
    identity, keyed = _layout(value.__class__)
    found = ((name, getattr(value, field), omitted) for field, name, omitted in keyed)
    return [identity, {n: v for n, v, omitted in found if omitted is MISSING or v != omitted}]


@cache
def _layout(cls: Any) -> tuple[list[Any], list[tuple[str, str, Any]]]:
    """Returns the identity, and each field with its name in keys and the value that is left out."""
    names: dict[str, str] = {}
    for base in reversed(cls.__mro__):
        if not _is_built_in(base):
            names = {name: name for name in inspect.get_annotations(base)} | names
        names |= vars(base).get("_key_names", ("", {}))[1]
    pinned = hasattr(cls, "_key_names")
    return class_identity(cls), [
        (
            f.name,
            names.get(f.name, f.name),
            f.default if pinned and f.name not in names else MISSING,
        )
        for f in fields(cls)
        if f.compare
    ]


def _is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("gaitray.")


@lru_cache(maxsize=256)
def _file_digest(path: Path, size: int, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
