"""Content addresses: a hash of everything that determines a result."""

import hashlib
import json
from dataclasses import Field, dataclass, fields, is_dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Keyed:
    """A node of the plan. A field with `compare=False` does not affect results, or the key."""

    @cached_property
    def key(self) -> str:
        return digest(_contents(self))


def digest(value: Any) -> str:
    text = json.dumps(value, default=_plain, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _plain(value: Any) -> Any:
    if isinstance(value, Keyed):
        return value.key
    if isinstance(value, np.ndarray):
        return hashlib.sha256(value.astype("<i8", casting="safe").tobytes()).hexdigest()
    if isinstance(value, Path):
        status = value.stat()
        return _file_digest(value, status.st_size, status.st_ctime_ns)
    if is_dataclass(value):
        return _contents(value)
    raise TypeError(f"a setting cannot be a {type(value).__name__}")


def _contents(value: Any) -> list[Any]:
    code, keyed = _layout(value.__class__)
    return [code, {field.name: getattr(value, field.name) for field in keyed}]


@cache
def _layout(cls: Any) -> tuple[list[Any], list[Field]]:
    # Built-in classes may move between modules; an included file's module is named by its hash.
    origin = "" if cls.__module__.startswith("gaitray.") else cls.__module__
    versions = [vars(base)["version"] for base in cls.__mro__ if "version" in vars(base)]
    return [origin, cls.__name__, versions], [field for field in fields(cls) if field.compare]


@lru_cache(maxsize=256)
def _file_digest(path: Path, size: int, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
