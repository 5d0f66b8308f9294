"""An MLflow run as gaitray wants it, and as a tracker holds it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from gaitray.keys import digest

FOLDER = "gaitray.folder"  # the output folder's identity: no other runs are touched
HOLDS = "gaitray.holds"  # on the study's run, once all runs and artifacts show these results
# The UI hides the tags that begin with `mlflow.`.
KEY, DIGEST, WRITTEN = (f"mlflow.gaitray.{name}" for name in ("key", "digest", "written"))
NOTE = "mlflow.note.content"
PARTIAL = "partial_"  # before the name of a metric that lacks some splits

SCHEDULED, RUNNING = "SCHEDULED", "RUNNING"
FINISHED, FAILED, KILLED = "FINISHED", "FAILED", "KILLED"

Curve = list[tuple[int, float]]


@dataclass(frozen=True, kw_only=True)
class Run:
    """What a run should hold."""

    kind: str
    name: str
    status: str
    params: dict[str, str] = field(default_factory=dict)  # they identify it, and never change
    settings: dict[str, str] = field(default_factory=dict)  # params that an edit may change
    tags: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)
    description: str = ""
    span: tuple[float, float] | None = None  # its start and end, in seconds since the epoch
    # A server cannot redraw a curve, so there a run whose `origin` changes gets a successor.
    origin: str = ""

    @property
    def key(self) -> str:
        return key_of(self.kind, self.params)

    @cached_property
    def digest(self) -> str:
        return digest(vars(self))


def key_of(kind: str, params: dict[str, str]) -> str:
    """A candidate's settings count to ten digits, since a CSV may alter a float's last ones."""
    if kind == "search":
        params = {name: _rounded(text) for name, text in params.items()}
    return digest([kind, params])


def _rounded(text: str) -> str:
    try:
        return f"{float(text):.10g}"
    except ValueError:
        return text


class Logged(NamedTuple):
    """What a tracker holds of a run."""

    id: str = ""
    status: str = ""
    deleted: bool = False
    start: int = 0  # milliseconds since the epoch
    tags: dict[str, str] = {}
    params: dict[str, str] = {}
    metrics: dict[str, tuple[float, int, int]] = {}  # the latest value, step and timestamp


@dataclass(kw_only=True)
class Change:
    """What to write to a run. None stands for a removal."""

    status: str
    name: str = ""  # for a new run
    start: int | None = None
    end: int | None = None
    tags: dict[str, str | None] = field(default_factory=dict)
    params: dict[str, str | None] = field(default_factory=dict)
    metrics: dict[str, Curve | None] = field(default_factory=dict)
