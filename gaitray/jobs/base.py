"""What all jobs have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from gaitray.arrays import Array
from gaitray.keys import Keyed, key_names
from gaitray.store import Output

if TYPE_CHECKING:
    from gaitray.jobs.runner import JobRunner


@key_names("Rows", "content")
@dataclass(frozen=True, eq=False)
class Rows(Keyed):
    """Samples, known to keys by their pixels and not by their place in the data set."""

    index: Array = field(compare=False)  # ascending
    content: str
    frames: str = field(default="", compare=False)  # their hash, for the jobs that read them


@dataclass(frozen=True, eq=False, kw_only=True)
class Job(Keyed, ABC):
    """One piece of work, whose output is stored under its key."""

    kind: ClassVar[str]

    title: str = field(compare=False)  # for people; jobs of one title take about equally long
    stored: bool = field(default=True, compare=False)  # if not, it runs inside those that need it

    @abstractmethod
    def run(self, runner: JobRunner) -> Output: ...

    @property
    def uses_gpu(self) -> bool:
        return False

    @property
    def is_light(self) -> bool:
        """Whether it takes next to no time beside a fit."""
        return False

    @cached_property
    def needs(self) -> tuple[Job, ...]:
        """The stored jobs whose outputs it reads."""
        return stored_within(self)


def stored_within(job: Job, *others: Job) -> tuple[Job, ...]:
    """Finds the nearest stored jobs among a job's fields, and any others."""
    found = {}
    pending = [*others, *_parts(job)]
    for value in pending:
        if isinstance(value, tuple):
            pending.extend(value)
        elif isinstance(value, Job) and value.stored:
            found[value.key] = value
        elif isinstance(value, Keyed):
            pending.extend(_parts(value))
    return tuple(found.values())


def _parts(node: Keyed) -> list[Any]:
    values = [getattr(node, name) for name in node.__dataclass_fields__]
    return [value for value in values if isinstance(value, (Keyed, tuple))]
