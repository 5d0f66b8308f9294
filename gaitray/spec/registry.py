"""The names that a study may use: those built in, and those of the user's own file."""

from dataclasses import dataclass
from pathlib import Path

from gaitray.classifiers import BACKBONES
from gaitray.classifiers.base import Classifier
from gaitray.errors import InputError
from gaitray.keys import has_own_name, key_names, source_digest
from gaitray.occlusion import KINDS, Occlusion
from gaitray.restorers import RESTORERS
from gaitray.restorers.base import Restorer
from gaitray.user_code import UserCode, include


@dataclass(frozen=True)
class Registry:
    backbones: dict[str, type[Classifier]]
    restorers: dict[str, type[Restorer]]
    occlusions: dict[str, type[Occlusion]]
    user_code: UserCode | None


def registry(file: Path | None) -> Registry:
    module, code = include(file) if file else (None, None)

    def extended(table: str, built_in: dict, base: type) -> dict:
        own = getattr(module, table, {})
        if not isinstance(own, dict):
            raise InputError(f"{file}: {table} must be a dict from names to classes.")
        for name, cls in own.items():
            if name in built_in:
                raise InputError(f"{file}: {table}: '{name}' is built in: choose another name.")
            if not (isinstance(cls, type) and issubclass(cls, base)):
                raise InputError(f"{file}: {table}: '{name}' must subclass {base.__name__}.")
            if missing := sorted(getattr(cls, "__abstractmethods__", ())):
                raise InputError(f"{file}: {table}: '{name}' must define {', '.join(missing)}.")
            if "__dataclass_fields__" not in vars(cls) and vars(cls).get("__annotations__"):
                raise InputError(
                    f"{file}: {table}: '{name}' has settings, so put "
                    "@dataclass(frozen=True, kw_only=True) above its class."
                )
            if not has_own_name(cls):  # classes from one factory differ in what they close over
                key_names(f"{source_digest(module)}.{table}.{name}")(cls)
        return built_in | own

    return Registry(
        extended("BACKBONES", BACKBONES, Classifier),
        extended("RESTORERS", RESTORERS, Restorer),
        extended("OCCLUSIONS", KINDS, Occlusion),
        code,
    )
