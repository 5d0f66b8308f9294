"""A Tune trial that runs one bundle of jobs in each step."""

import pickle
import time
from typing import Any

import ray
from ray import tune
from ray.experimental.internal_kv import _internal_kv_put

from gaitray.cluster.attempt import attempt_job
from gaitray.jobs.process import prepare_process
from gaitray.jobs.runner import JobRunner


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
        self._key, self._next_report = "", 0.0

    def assign(self, bundle: bytes, runner: list[ray.ObjectRef]) -> None:
        """Runs before the next step. The data comes from this node's copy, without copying."""
        if self._runner is None:
            self._runner = ray.get(runner[0])
            self._runner.device, self._runner.on_progress = self._device, self._report
            if self._runner.user_code:
                self._runner.user_code.install()
        self._bundle = bundle

    def step(self) -> dict[str, Any]:
        bundle, self._bundle = self._bundle, b""
        if not bundle or self._runner is None:
            time.sleep(self._pause)
            self._pause = min(2 * self._pause + 0.01, 0.5)
            return {"attempts": []}
        self._pause = 0.0
        attempts = []
        for job in pickle.loads(bundle):
            self._key = job.key
            attempts.append(attempt_job(self._runner, job))
        return {"attempts": attempts}

    def _report(self, share: float) -> None:
        """Tune hears nothing during a step, so progress goes through Ray's key-value store."""
        if time.monotonic() > self._next_report:
            self._next_report = time.monotonic() + 1
            _internal_kv_put(self.trial_id, pickle.dumps((self._key, share)))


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
