"""A model, and where its settings and first weights come from."""

from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from gaitray.jobs.base import Job
from gaitray.jobs.runner import JobRunner
from gaitray.keys import Keyed, key_names
from gaitray.model import Model
from gaitray.search.space import frozen

M = TypeVar("M", bound=Model)


@key_names("Recipe", "model", "pretrained", "search")
@dataclass(frozen=True, eq=False)
class ModelSpec(Keyed, Generic[M]):
    model: M
    pretrained: str | None = None  # the hash of its weights file
    search: Job | None = None  # keyed on the search, so the plan is known before it has run
    depends_on: tuple[str, ...] = ()  # keys of code that its class and settings do not show

    def resolve(self, runner: JobRunner) -> M:
        """Returns the model, with the settings that its search chose."""
        if self.search is None:
            return self.model
        notes = runner.store.notes(self.search.key)
        return with_settings(self.model, notes["candidates"][notes["chosen"]]["settings"])


def with_settings(model: M, settings: dict[str, Any]) -> M:
    return replace(model, **{name: frozen(value) for name, value in settings.items()})
