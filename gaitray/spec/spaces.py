"""Search space files, checked against the model that they tune."""

import dataclasses
from pathlib import Path
from typing import Any

from gaitray.model import Model
from gaitray.search.space import Dimension, Space
from gaitray.spec.document import Document, OneOrMore, Place, Section
from gaitray.spec.entries import build, check_settings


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
