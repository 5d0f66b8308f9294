"""What jobs have in common, and the place where they run."""

import platform
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np

from gaitray.arrays import Array, Images, Masks, Weights
from gaitray.model import Context
from gaitray.occlusion import Occlusion
from gaitray.study.keys import Keyed, digest
from gaitray.study.store import Output, Store

T = TypeVar("T")

REMARKS = "remarks"  # in the provenance: what models told, such as a fast path that they gave up
KEPT_MASK_BYTES = 2**27  # in each worker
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


@dataclass
class Workshop:
    """All that jobs read and write. Each worker holds one."""

    images: Images
    pretrained: dict[str, Weights]
    store: Store
    device: str = "cpu"
    _recent: tuple[Any, Any] | None = None
    _masks: dict[str, tuple[Array, Array]] = field(default_factory=dict)  # rows known; their bits
    _model_seconds: float = 0.0
    _remarks: list[str] = field(default_factory=list)

    def perform(self, job: Job) -> None:
        if self.store.has(job.key):  # a lost worker may have finished it
            return
        start, self._model_seconds = time.perf_counter(), 0.0
        self._remarks.clear()
        output = job.run(self)
        remarks = {REMARKS: " ".join(dict.fromkeys(self._remarks))} if self._remarks else {}
        facts = {
            "seconds": time.perf_counter() - start,
            "model_seconds": self._model_seconds,
            "made_with": _provenance(self.device) | remarks,
        }
        self.store.save(job.key, Output(output.arrays, output.notes | facts))

    def timed(self, call: Callable[..., T], *arguments: Any) -> T:
        """Calls a model. The job's record tells this time from the rest."""
        start, before = time.perf_counter(), self._model_seconds
        try:
            return call(*arguments)
        finally:
            self._model_seconds = before + time.perf_counter() - start

    def masks(self, occlusion: Occlusion, rows: Rows) -> Masks:
        """An image has one mask in every split and job, so it is drawn once if there is room."""
        name, shape = digest(occlusion), self.images.shape
        if name not in self._masks:
            if (len(self._masks) + 1) * self.images.size > 8 * KEPT_MASK_BYTES:
                return occlusion.masks(self.images[rows.index])
            blank = np.zeros((*shape[:2], -(-shape[2] // 8)), np.uint8)
            self._masks[name] = np.zeros(shape[0], bool), blank
        known, bits = self._masks[name]
        if len(new := rows.index[~known[rows.index]]):
            bits[new] = np.packbits(occlusion.masks(self.images[new]), axis=2)
            known[new] = True
        return np.unpackbits(bits[rows.index], axis=2, count=shape[2]).view(bool)

    def output(self, job: Job) -> Output:
        return self.store.load(job.key) if job.stored else job.run(self)

    def context(self, key: str, pretrained: str | None) -> Context:
        """The seed follows from what the job is, never from when or where it runs."""
        weights = self.pretrained[pretrained] if pretrained else None
        return Context(int(key[:7], 16), self.device, weights, tell=self._remarks.append)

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
