"""A model's `search` and its space file, checked against the model."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gaitray import shipped
from gaitray.errors import InputError
from gaitray.model import Model
from gaitray.occlusion import Occlusion
from gaitray.restorers import Restorer
from gaitray.search.space import Dimension, Space
from gaitray.spec.document import Document, OneOrMore, Place, Section
from gaitray.spec.entries import build, check_settings
from gaitray.spec.schema import SearchRequest

Treatments = tuple[Occlusion | None, ...]  # None is clean
Under = Callable[[Any, Place], Treatments]  # resolves an entry of `under`


@dataclasses.dataclass(frozen=True)
class SearchSettings:
    space: Space
    trials: int
    prune_after: float
    under: tuple[Treatments, ...]  # for each entry
    under_names: list[str]


def read_search(
    document: Document, given: Any, place: Place, kind: str, model: Model, under: Under
) -> SearchSettings:
    search = document.parse(SearchRequest, given or {}, place)
    try:
        name = search.space or kind
        path = shipped.locate(name, shipped.SPACES, "search space", document.path.parent)
    except InputError as error:
        cure = "" if search.space else f"; or write {kind}-space.yaml beside the study."
        raise document.error(place, f"{error}{cure}") from None
    if "under" in search.model_fields_set and isinstance(model, Restorer):
        raise document.error(
            (*place, "under"), "a restorer is tuned on what it restores: remove it."
        )
    groups = tuple(under(entry, (*place, "under")) for entry in search.under)
    names = [entry if isinstance(entry, str) else next(iter(entry)) for entry in search.under]
    return SearchSettings(read_space(path, model), search.trials, search.prune_after, groups, names)


class _Dimension(Section):
    choices: list[Any] = []
    low: str | None = None
    high: str | None = None
    log: bool = False
    when: dict[str, OneOrMore[Any]] = {}
    unless: dict[str, OneOrMore[Any]] = {}


def read_space(path: Path, model: Model) -> Space:
    document = Document(path)
    given = document.parse(dict[str, _Dimension], document.content)
    if not given:
        raise document.error((), "it names no setting: add one, such as `lr: {low: 0, high: 1}`.")
    check_settings(document, model, given, ())

    def typed(name: str, values: list[Any], place: Place) -> tuple[Any, ...]:
        settings = dataclasses.asdict(model)
        tried = [build(document, type(model), settings | {name: v}, place) for v in values]
        if any(other.pretrained_file() != model.pretrained_file() for other in tried):
            raise document.error(
                (name,),
                "a search cannot change the pretrained weights: list the values in the study.",
            )
        return tuple(getattr(other, name) for other in tried)

    space: Space = {}
    for name, dimension in given.items():
        conditions: dict[str, Any] = {}
        for word, others in (("when", dimension.when), ("unless", dimension.unless)):
            if later := [other for other in others if other in given and other not in space]:
                raise document.error((name, word), f"put '{later[0]}' above '{name}'.")
            conditions[word] = {key: typed(key, each, (name, word)) for key, each in others.items()}
        bounds = [bound for bound in (dimension.low, dimension.high) if bound is not None]
        if dimension.choices and not bounds:
            space[name] = Dimension(choices=typed(name, dimension.choices, (name,)), **conditions)
            continue
        if dimension.choices or len(bounds) < 2:
            raise document.error((name,), "give either `choices`, or `low` and `high`.")
        low, high = typed(name, bounds, (name,))
        if type(low) not in (int, float):
            raise document.error((name,), "only numbers have a range: give `choices`.")
        if low >= high or (dimension.log and low <= 0):
            raise document.error((name,), "`low` must be below `high`, and above 0 with `log`.")
        space[name] = Dimension(low=low, high=high, log=dimension.log, **conditions)
    return space
