"""The names that a study may use: those built in, and those of the user's own file."""

import hashlib
import sys
import traceback
import types
from dataclasses import dataclass
from pathlib import Path

from gaitray.classifiers import BACKBONES
from gaitray.classifiers.base import Classifier
from gaitray.errors import InputError
from gaitray.occlusion import KINDS, Occlusion
from gaitray.restorers import RESTORERS
from gaitray.restorers.base import Restorer


@dataclass(frozen=True)
class Registry:
    backbones: dict[str, type[Classifier]]
    restorers: dict[str, type[Restorer]]
    occlusions: dict[str, type[Occlusion]]
    module: types.ModuleType | None  # the user's file, which workers are sent by value


def registry(include: Path | None) -> Registry:
    module = _import(include) if include else None

    def extended(table: str, built_in: dict, base: type) -> dict:
        own = getattr(module, table, {})
        if not isinstance(own, dict):
            raise InputError(f"{include}: {table} must be a dict from names to classes.")
        for name, cls in own.items():
            if name in built_in:
                raise InputError(f"{include}: {table}: '{name}' is built in: choose another name.")
            if not (isinstance(cls, type) and issubclass(cls, base)):
                raise InputError(f"{include}: {table}: '{name}' must subclass {base.__name__}.")
            if missing := sorted(getattr(cls, "__abstractmethods__", ())):
                raise InputError(f"{include}: {table}: '{name}' must define {', '.join(missing)}.")
            if "__dataclass_fields__" not in vars(cls) and vars(cls).get("__annotations__"):
                raise InputError(
                    f"{include}: {table}: '{name}' has settings, so put "
                    "@dataclass(frozen=True, kw_only=True) above its class."
                )
        return built_in | own

    return Registry(
        extended("BACKBONES", BACKBONES, Classifier),
        extended("RESTORERS", RESTORERS, Restorer),
        extended("OCCLUSIONS", KINDS, Occlusion),
        module,
    )


def _import(path: Path) -> types.ModuleType:
    if not path.is_file():
        raise InputError(f"There is no file {path}: correct `include` in the study.")
    source = path.read_bytes()
    # Job keys hold the module's name, so an edit invalidates what the file's classes made.
    module = types.ModuleType(f"included_{hashlib.sha256(source).hexdigest()[:24]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        line = f", line {lines[-1]}" if lines else ""
        raise InputError(f"{path}{line}: {type(error).__name__}: {error}") from None
    return module
