"""A Tune trial that runs one bundle of jobs in each step."""

import pickle
import time
from typing import Any

import ray
from ray import tune

from gaitray.cluster.backlog import Fault, Outcome
from gaitray.errors import DISK_FULL, InputError
from gaitray.jobs.base import Job
from gaitray.jobs.process import prepare_process
from gaitray.jobs.runner import JobRunner
from gaitray.model import DivergedError


class Worker(tune.Trainable):
    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        return tune.PlacementGroupFactory(
            [{"CPU": config["cpus"], "GPU": config["gpus"]}],
            bundle_label_selector=[{"ray.io/node-id": config["node"]}],
        )

    def setup(self, config: dict[str, Any]) -> None:
        prepare_process()
        self._device = _device(config["gpus"])
        self._runner: JobRunner | None = None
        self._bundle, self._pause = b"", 0.0

    def assign(self, bundle: bytes, runner: list[ray.ObjectRef]) -> None:
        """Runs before the next step. The data comes from this node's copy, without copying."""
        if self._runner is None:
            self._runner = ray.get(runner[0])
            self._runner.device = self._device
            if self._runner.user_code:
                self._runner.user_code.install()
        self._bundle = bundle

    def step(self) -> dict[str, Any]:
        bundle, self._bundle = self._bundle, b""
        if not bundle or self._runner is None:
            time.sleep(self._pause)
            self._pause = min(2 * self._pause + 0.01, 0.5)
            return {"outcomes": []}
        self._pause = 0.0
        return {"outcomes": [_attempt(self._runner, job) for job in pickle.loads(bundle)]}


def _attempt(runner: JobRunner, job: Job) -> Outcome:
    start = time.perf_counter()
    try:
        runner.run(job)
    except Exception as error:
        reason = f"{type(error).__name__}: {error}".strip().splitlines()[0][:300]
        return Outcome(job.key, fault=_fault(error), reason=reason)
    return Outcome(job.key, time.perf_counter() - start, device=runner.device)


def _fault(error: Exception) -> Fault:
    if isinstance(error, InputError):
        return "input"
    if isinstance(error, DivergedError):
        return "diverged"
    if isinstance(error, OSError) and error.errno in DISK_FULL:
        return "disk"
    # PyTorch raises RuntimeError for both the GPU's memory and the processor's.
    exhausted = any(words in str(error) for words in ("out of memory", "can't allocate memory"))
    return "memory" if isinstance(error, MemoryError) or exhausted else "error"


def _device(share: float) -> str:
    """From the grant: a trial without one can still see the node's GPUs."""
    if not share:
        return "cpu"
    import torch

    if not torch.cuda.is_available():
        return "cpu"
    # A greedy job then runs out of memory itself, and not its neighbours on the card.
    torch.cuda.set_per_process_memory_fraction(1.0 if share == 1 else 0.9 * share)
    return "cuda"
