"""Runs jobs in this process, and stores their outputs with what they cost."""

import platform
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from gaitray.arrays import Weights
from gaitray.jobs.base import Job
from gaitray.jobs.checkpoints import StoredCheckpoints, checkpoint_seconds
from gaitray.jobs.samples import Samples
from gaitray.model import Context
from gaitray.store import Output, Store
from gaitray.user_code import UserCode

T = TypeVar("T")

REMARKS = "remarks"  # in the provenance: what models told, such as a fast path that they gave up
_PACKAGES = ("gaitray", "torch", "timm", "scikit-learn", "numpy", "ray", "optuna")


@dataclass
class JobRunner:
    """Holds all that jobs read and write. Each worker has one."""

    samples: Samples
    pretrained: dict[str, Weights]  # by the hash of their file
    store: Store
    user_code: UserCode | None = None  # a worker installs it before it unpickles a job
    device: str = "cpu"
    on_progress: Callable[[float], None] | None = None  # told the share done after every step
    checkpoint_seconds: float = field(default_factory=checkpoint_seconds)
    _recent: tuple[Any, Any] | None = None
    _seconds: Counter[str] = field(default_factory=Counter)
    _remarks: list[str] = field(default_factory=list)
    _curves: dict[str, dict[int, float]] = field(default_factory=dict)
    _checkpoints: list[StoredCheckpoints] = field(default_factory=list)

    def run(self, job: Job) -> None:
        """Runs a job and stores its output, unless a worker that was lost has done so."""
        if self.store.has(job.key):
            return
        started, start = time.time(), time.perf_counter()
        self._seconds, self._remarks, self._curves, self._checkpoints = Counter(), [], {}, []
        output = job.run(self)
        remarks = {REMARKS: " ".join(dict.fromkeys(self._remarks))} if self._remarks else {}
        facts = {
            "started": started,
            "seconds": time.perf_counter() - start,
            "model_seconds": self._seconds.total(),
            "fit_seconds": self._seconds["fit"] + sum(c.earlier_seconds for c in self._checkpoints),
            "curves": {name: sorted(points.items()) for name, points in self._curves.items()},
            "made_with": _provenance(self.device) | remarks,
        }
        self.store.save(job.key, Output(output.arrays, output.notes | facts))
        for checkpoints in self._checkpoints:
            checkpoints.discard()

    def fit(self, fit: Callable[..., T], *data: Any, key: str, context: Context) -> T:
        """Calls a model's `fit`, with checkpoints under `key` and its curves kept."""

        def log(name: str, step: int, value: float) -> None:
            self._curves.setdefault(name, {})[int(step)] = float(value)

        kept = StoredCheckpoints(self.store, key, self.device, self.checkpoint_seconds)
        self._checkpoints.append(kept)
        return self.timed(fit, *data, replace(context, checkpoints=kept, log=log), kind="fit")

    def timed(self, call: Callable[..., T], *arguments: Any, kind: str = "apply") -> T:
        """Calls a model. The job's notes tell this time from the rest."""
        start, before = time.perf_counter(), self._seconds.copy()
        try:
            return call(*arguments)
        finally:  # calls within this one count once
            self._seconds = before + Counter({kind: time.perf_counter() - start})

    def output(self, job: Job) -> Output:
        return self.store.load(job.key) if job.stored else job.run(self)

    def context(self, key: str, pretrained: str | None) -> Context:
        """Makes a model's context. Its seed follows from the key, never from when or where."""
        weights = self.pretrained[pretrained] if pretrained else None
        progress = self.on_progress or (lambda done: None)
        return Context(
            seed=int(key[:7], 16),
            device=self.device,
            pretrained=weights,
            report=lambda done, apply: progress(done),
            tell=lambda remark: self._remarks.append(remark),
        )

    def recent(self, name: Any, make: Callable[[], T]) -> T:
        """Keeps the last model loaded, since consecutive jobs mostly apply the same one."""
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
