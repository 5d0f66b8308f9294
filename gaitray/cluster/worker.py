"""A Tune trial that runs one bundle of jobs in each step."""

import os
import pickle
import socket
from typing import Any, NamedTuple

import ray
from ray import tune

from gaitray.cluster.attempt import Attempt, attempt_job, failure
from gaitray.cluster.gpu import GpuCheck, check_gpu
from gaitray.cluster.health import Device
from gaitray.cluster.heartbeat import Heartbeat
from gaitray.cluster.nodes import adopt_variables
from gaitray.cluster.output import JobOutput
from gaitray.jobs.process import prepare_process
from gaitray.jobs.runner import JobRunner


class WorkerInfo(NamedTuple):
    """The result of a worker's first step."""

    device: Device
    where: str  # for people
    pid: int
    output: JobOutput
    gpu: GpuCheck | None


class Worker(tune.Trainable):
    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        others = [{"ray.io/node-id": f"!in({','.join(config['avoid'])})"}]
        return tune.PlacementGroupFactory(
            [{"CPU": config["cpus"], "GPU": config["gpus"]}],
            bundle_label_selector=others if config["avoid"] else None,
        )

    def setup(self, config: dict[str, Any]) -> None:
        prepare_process()
        self._output = JobOutput(self.logdir)
        self._output.capture()
        # From the grant: a trial without one can still see the node's GPUs.
        self._gpu = check_gpu(config["gpus"]) if config["gpus"] else None
        self._on_gpu = self._gpu is not None and self._gpu.state == "working"
        self._heartbeat = Heartbeat(self.trial_id, self._on_gpu, config["frozen_seconds"])
        self._heartbeat.start()
        self._runner: JobRunner | None = None
        self._keys: list[str] = []

    def assign(self, keys: list[str], bundle: bytes, runner: list[ray.ObjectRef]) -> None:
        """Runs before each step but the first."""
        self._keys, self._bundle, [self._runner_ref] = keys, bundle, runner

    def step(self) -> dict[str, Any]:
        if not self._keys:
            return {"info": self._info()}
        attempts: list[Attempt] = []
        jobs = None
        for number, key in enumerate(self._keys):
            self._heartbeat.begin(key)
            self._output.begin(key)
            try:
                runner = self._runner or self._load_runner()
                jobs = jobs or pickle.loads(self._bundle)
                runner.device = "cuda" if self._on_gpu and jobs[number].uses_gpu else "cpu"
                attempt = attempt_job(runner, jobs[number])
            except (Exception, SystemExit) as error:
                if hasattr(error, "ray_terminate_msg"):  # not the job's doing, but SIGTERM's
                    raise
                attempt = failure(key, error)
            attempts.append(attempt)
            if attempt.fault:  # the rest go back to the queue, as this worker may be at fault
                details = f"{self._output.read()}\n{attempt.details}".strip()
                attempts[-1] = attempt._replace(details=details)
                break
        self._heartbeat.begin("")
        self._output.begin("")
        return {"attempts": attempts}

    def _load_runner(self) -> JobRunner:
        """The data comes from this node's copy, without copying."""
        runner, variables = ray.get(self._runner_ref)
        adopt_variables(variables)
        runner.on_progress = self._heartbeat.step
        if runner.user_code:
            runner.user_code.install()
        self._runner = runner
        return runner

    def _info(self) -> WorkerInfo:
        card = str(ray.get_gpu_ids()[0]) if self._gpu else ""
        where = socket.gethostname() + (f", GPU {card}" if self._on_gpu else "")
        device = Device(ray.get_runtime_context().get_node_id(), card)
        return WorkerInfo(device, where, os.getpid(), self._output, self._gpu)
