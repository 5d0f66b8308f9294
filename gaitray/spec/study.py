"""A study file with every name resolved."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import yaml

from gaitray import shipped
from gaitray.classifiers.base import Classifier
from gaitray.model import Model
from gaitray.occlusion import FAMILIES, Occlusion, sliding
from gaitray.restorers.base import Restorer
from gaitray.spec.document import Document, Place
from gaitray.spec.entries import build, look_up, unpack, variants
from gaitray.spec.registry import registry
from gaitray.spec.schema import StudyFile
from gaitray.spec.spaces import SearchSettings, Under, read_search
from gaitray.user_code import UserCode

M = TypeVar("M", bound=Model)
T = TypeVar("T")
Source = str | Path | Mapping[str, Any]

_PAPER = {name: occlusion for family in FAMILIES.values() for name, occlusion in family.items()}


@dataclass(frozen=True)
class Choice(Generic[M]):
    """A backbone or restorer as the study asks for it."""

    kind: str
    model: M
    search: SearchSettings | None = None
    control: str = ""  # for a searched model, the name of its twin at the untuned settings


@dataclass(frozen=True)
class Study:
    name: str
    document: Document
    file: StudyFile
    backbones: dict[str, Choice[Classifier]]
    restorers: dict[str, Choice[Restorer]]
    occlusions: dict[str, Occlusion]
    mixed: tuple[Occlusion, ...]
    user_code: UserCode | None

    @property
    def reads_frames(self) -> bool:
        """Whether any of its models or occlusions needs each walk's frames."""
        choices: list[Choice] = [*self.backbones.values(), *self.restorers.values()]
        tuned = [o for c in choices if c.search for group in c.search.under for o in group if o]
        parts: list[Any] = [
            *(choice.model for choice in choices),
            *self.occlusions.values(),
            *self.mixed,
        ]
        return any(part.reads_frames for part in [*parts, *tuned])

    def family_of(self, occlusion: Occlusion) -> tuple[Occlusion, ...]:
        """What its general restorer trains on. Others' occlusions never alter the paper's."""
        members = tuple(FAMILIES.get(occlusion.family, {}).values())
        if occlusion in members:
            return members
        kin = [o for o in self.occlusions.values() if o.family == occlusion.family]
        return members + tuple(sorted((o for o in kin if o not in members), key=repr))


def read_study(source: Source | Document) -> Study:
    """Reads a file, the name of a shipped study, or a dict of a file's keys."""
    if isinstance(source, Mapping):
        plain = json.loads(json.dumps(dict(source), default=_as_json))
        source = Document(Path.cwd() / "study", yaml.safe_dump(plain, sort_keys=False))
    elif not isinstance(source, Document):
        source = Document(shipped.locate(str(source), shipped.STUDIES, "shipped study"))
    document = source
    file = document.parse(StudyFile, document.content)
    known = registry(document.resolve(file.include) if file.include else None)
    restoring = set(file.restoration.modes) != {"none"}
    if restoring and not file.occlusions:
        raise document.error(("restoration",), "there is nothing to restore: add `occlusions`.")
    if "mixed" in file.model_fields_set and "mixed" not in file.train_on:
        raise document.error(("mixed",), "nothing trains on these: add `mixed` to `train_on`.")
    methods = file.restoration.methods if restoring else []

    def models(entries: list[Any], kinds: Mapping[str, type[M]], what: str, *at: str) -> dict:
        return _named(document, _choices(document, entries, kinds, what, at, under))

    def occlusions(entries: list[Any], *at: Any) -> dict[str, Occlusion]:
        return _named(document, _occlusions(document, entries, known.occlusions, at))

    tested = occlusions(file.occlusions, "occlusions")

    def under(entry: Any, place: Place) -> tuple[Occlusion | None, ...]:
        if isinstance(entry, str) and entry in tested:
            return (tested[entry],)
        return tuple(occlusions([entry], *place).values()) or (None,)

    return Study(
        file.name or document.path.stem,
        document,
        file,
        models(file.backbones, known.backbones, "backbone", "backbones"),
        models(methods, known.restorers, "restorer", "restoration", "methods"),
        tested,
        tuple(sorted(occlusions(file.mixed, "mixed").values(), key=repr)),
        known.user_code,
    )


def _as_json(value: Any) -> Any:
    """Converts a NumPy value, a range or a path."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, range) else str(value)


def _named(document: Document, found: Iterator[tuple[Place, str, T]]) -> dict[str, T]:
    named: dict[str, T] = {}
    for place, name, value in found:
        if name in ("", "clean", "none"):
            raise document.error(place, f"the name '{name}' is reserved: choose another.")
        if named.setdefault(name, value) != value:
            raise document.error(place, f"two entries are called '{name}': give each a `name`.")
    return named


def _choices(
    document: Document,
    entries: list[Any],
    kinds: Mapping[str, type[M]],
    what: str,
    at: Place,
    under: Under,
) -> Iterator[tuple[Place, str, Choice[M]]]:
    for position, entry in enumerate(entries):
        kind, settings = unpack(document, entry, (*at, position))
        cls = look_up(document, kinds, what, kind, (*at, position))
        place = (*at, position, kind)
        searched, request = "search" in settings, settings.pop("search", None)
        for name, model in variants(document, cls, kind, settings, place):
            if searched:
                tuning = read_search(document, request, (*place, "search"), kind, model, under)
                control = f"{name}-default"
                yield place, name, Choice(kind, model, tuning, control)
                name = control
            yield place, name, Choice(kind, model)


@dataclass(frozen=True)
class _Sliding:
    steps: int = 6

    def __post_init__(self) -> None:
        sliding(self.steps)  # raises ValueError, which becomes a message with its line


def _occlusions(
    document: Document, entries: list[Any], kinds: Mapping[str, type[Occlusion]], at: Place
) -> Iterator[tuple[Place, str, Occlusion]]:
    fixed = {"clean": {}, "none": {}, **FAMILIES} | {
        name: {name: one} for name, one in _PAPER.items()
    }
    for position, entry in enumerate(entries):
        kind, settings = unpack(document, entry, (*at, position))
        place = (*at, position, kind)
        look_up(document, {**fixed, **kinds, "sliding": None}, "occlusion", kind, (*at, position))
        if kind in kinds:
            found = dict(variants(document, kinds[kind], kind, settings, place))
        elif kind == "sliding":
            found = sliding(build(document, _Sliding, settings, place).steps)
        elif settings:
            raise document.error(
                place, f"'{kind}' has no settings: `patch` takes a size and place."
            )
        else:
            found = fixed[kind]
        yield from ((place, name, occlusion) for name, occlusion in found.items())
