"""A model, and where its settings and first weights come from."""

from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from gaitray.model import Model
from gaitray.study.jobs.base import Job, Workshop
from gaitray.study.keys import Keyed

M = TypeVar("M", bound=Model)


@dataclass(frozen=True, eq=False)
class Recipe(Keyed, Generic[M]):
    model: M
    pretrained: str | None = None  # the hash of its weights file
    search: Job | None = None  # keyed on the search, so the plan is known before it has run

    def resolve(self, shop: Workshop) -> M:
        if self.search is None:
            return self.model
        notes = shop.store.notes(self.search.key)
        return with_settings(self.model, notes["candidates"][notes["chosen"]]["settings"])


def with_settings(model: M, settings: dict[str, Any]) -> M:
    return replace(model, **{name: _frozen(value) for name, value in settings.items()})


def _frozen(value: Any) -> Any:
    """JSON turned tuples into lists."""
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
