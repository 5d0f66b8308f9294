"""What a study predicts. A kind of task is one file here, and one line in `KINDS`."""

from gaitray.tasks.base import Task
from gaitray.tasks.classes import Classes
from gaitray.tasks.identity import Identity
from gaitray.tasks.numbers import YEARS, Number
from gaitray.tasks.scores import Scores

__all__ = ["KINDS", "Scores", "Task", "kind_of"]

KINDS: dict[str, type[Task]] = {task.kind: task for task in (Classes, Number, Identity)}


def kind_of(name: str) -> str:
    """Returns the kind of a task that the study file gives by its name alone."""
    return {Identity.kind: Identity.kind, YEARS: Number.kind}.get(name, Classes.kind)
