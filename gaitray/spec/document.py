"""YAML files as people type them, with errors that point at a line."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError

from gaitray.errors import InputError, unknown

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000

T = TypeVar("T")
Place = tuple[str | int, ...]
OneOrMore = Annotated[list[T], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]


class Section(BaseModel):
    """A mapping with fixed keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError(
                f"expected `key: value` lines, with keys among {list(cls.model_fields)}"
            )
        for key in given:
            if key not in cls.model_fields:
                homes = (
                    f"this key belongs under `{name}`: move it there."
                    for name, inner in cls.model_fields.items()
                    if key in getattr(inner.annotation, "model_fields", ())
                )
                context = {"key": key, "text": next(homes, unknown("key", key, cls.model_fields))}
                raise PydanticCustomError("unknown_key", "{text}", context)
        return {key: value for key, value in given.items() if value is not None}


@dataclass
class Document:
    """Scalars stay text until a schema gives them a type, so `036` and `1e-3` are never misread."""

    path: Path
    text: str = ""  # stands in for the file, which then only says where relative paths start
    source: str = field(init=False)
    content: Any = field(init=False)
    _lines: dict[Place, int] = field(default_factory=dict)
    _values: int = 0  # so far, with aliases expanded
    _characters: int = 0

    def __post_init__(self) -> None:
        try:
            if (len(self.text) or self.path.stat().st_size) > MAX_BYTES:
                raise self.error((), f"it is larger than the limit of {MAX_BYTES:,} bytes.")
            # It decodes by the byte order mark.
            loader = yaml.SafeLoader(self.text.encode() or self.path.read_bytes())
            self.source = loader.buffer.strip("\ufeff\0")
            root = loader.get_single_node()
            self.content = self._build(root, ()) if root else {}
        except OSError as error:
            raise self.error((), f"cannot be read: {error.strerror}.") from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(
                f"{self.path}, line {line}: not valid YAML: {error.problem}. "
                "Use plain spaces, never tabs, and quote text that holds : # or brackets."
            ) from None
        except (yaml.YAMLError, RecursionError):
            raise self.error((), "is not a YAML file: save it as plain UTF-8 text.") from None

    def error(self, place: Place, problem: str) -> InputError:
        known = next((place[:n] for n in range(len(place), 0, -1) if place[:n] in self._lines), ())
        line = f", line {self._lines[known]}" if known else ""
        where = "The study" if self.text else f"{self.path}{line}"
        named = (part for part in place if isinstance(part, str) and "[" not in part)
        keys = ".".join(dict.fromkeys(named))
        return InputError(f"{where}: {keys + ': ' if keys else ''}{problem}")

    def parse(self, kind: type[T], value: Any, place: Place = ()) -> T:
        try:
            return TypeAdapter(kind).validate_python(value)
        except ValidationError as error:
            first = error.errors()[0]
            where, problem = (*place, *first["loc"]), first["msg"].removeprefix("Value error, ")
            if first["type"] == "unknown_key":
                where = (*where, first["ctx"]["key"])
            elif first["type"] == "missing":
                problem = "this key is required: add it."
            elif isinstance(first["input"], str):
                problem += f" (found '{first['input']}')"
            raise self.error(where, problem) from None

    def resolve(self, path: str | Path) -> Path:
        return (self.path.parent / Path(str(path).replace("\\", "/")).expanduser()).resolve()

    def _count(self, node: yaml.Node) -> None:
        """Refuses aliases that would expand past the limits of a file without any."""
        self._values += 1
        self._characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        if self._values > MAX_VALUES or self._characters > MAX_BYTES:
            limits = f"{MAX_VALUES:,} values or {MAX_BYTES:,} characters"
            raise self.error((), f"it holds more than the limit of {limits}.")

    def _build(self, node: yaml.Node, place: Place) -> Any:
        self._count(node)
        self._lines.setdefault(place, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self._build(item, (*place, i)) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") else node.value.strip()
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(place, "a key must be plain text, not a list or a mapping.")
            self._count(key)
            inner = (*place, key.value)
            self._lines[inner] = key.start_mark.line + 1
            if inner[-1] in mapping:
                raise self.error(inner, "this key appears twice: keep one.")
            mapping[key.value] = self._build(value, inner)
        merged = mapping.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise self.error((*place, "<<"), "only mappings can be merged.")
            mapping = other | mapping
        return mapping
