"""What jobs have in common, and the place where they run."""

import platform
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from gaitray.arrays import Array, Images, Weights
from gaitray.model import Context
from gaitray.study.keys import Keyed
from gaitray.study.store import Output, Store

T = TypeVar("T")

_PACKAGES = ("gaitray", "torch", "timm", "scikit-learn", "numpy", "ray", "optuna")


@dataclass(frozen=True, eq=False)
class Rows(Keyed):
    """Samples, known to keys by their pixels and not by their place in the data set."""

    index: Array = field(compare=False)  # ascending
    content: str


@dataclass(frozen=True, eq=False)
class Labels(Keyed):
    codes: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Job(Keyed, ABC):
    kind: ClassVar[str]

    title: str = field(compare=False)  # for people; jobs of one title take about equally long
    stored: bool = field(default=True, compare=False)  # if not, it runs inside those that need it

    @abstractmethod
    def run(self, shop: "Workshop") -> Output: ...

    @property
    def uses_gpu(self) -> bool:
        return False

    @property
    def is_light(self) -> bool:
        """Whether it takes next to no time beside a fit."""
        return False

    @cached_property
    def needs(self) -> tuple["Job", ...]:
        """The stored jobs whose outputs it reads."""
        return stored_within(self)


def stored_within(job: Job, *others: Job) -> tuple[Job, ...]:
    """The nearest stored jobs among a job's fields, and any others."""
    found = {}
    pending = [*others, *(getattr(job, f.name) for f in fields(job))]
    for value in pending:
        if isinstance(value, tuple):
            pending.extend(value)
        elif isinstance(value, Job) and value.stored:
            found[value.key] = value
        elif isinstance(value, Keyed):
            pending.extend(getattr(value, f.name) for f in fields(value))
    return tuple(found.values())


@dataclass
class Workshop:
    """All that jobs read and write. Each worker holds one."""

    images: Images
    pretrained: dict[str, Weights]
    store: Store
    device: str = "cpu"
    _recent: tuple[Any, Any] | None = None

    def perform(self, job: Job) -> None:
        if self.store.has(job.key):  # a lost worker may have finished it
            return
        start = time.perf_counter()
        output = job.run(self)
        facts = {"seconds": time.perf_counter() - start, "made_with": _provenance(self.device)}
        self.store.save(job.key, Output(output.arrays, output.notes | facts))

    def output(self, job: Job) -> Output:
        return self.store.load(job.key) if job.stored else job.run(self)

    def context(self, key: str, pretrained: str | None) -> Context:
        """The seed follows from what the job is, never from when or where it runs."""
        weights = self.pretrained[pretrained] if pretrained else None
        return Context(seed=int(key[:7], 16), device=self.device, pretrained=weights)

    def recent(self, name: Any, make: Callable[[], T]) -> T:
        """Consecutive jobs mostly apply one model, so the last one is kept loaded."""
        if self._recent is None or self._recent[0] != name:
            self._recent = None  # free it before the next is made
            self._recent = (name, make())
        return self._recent[1]


@cache
def _provenance(device: str) -> dict[str, str]:
    machine = {"python": platform.python_version(), "hardware": _hardware(device)}
    return {name: version(name) for name in _PACKAGES} | machine


def _hardware(device: str) -> str:
    if device != "cpu":
        import torch

        return torch.cuda.get_device_name()
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())
