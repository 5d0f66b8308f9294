"""The workers as Tune trials: the only place that steers Tune."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray import cloudpickle
from ray.tune.schedulers import FIFOScheduler

from gaitray.cluster.capacity import WorkerState
from gaitray.cluster.events import Started
from gaitray.cluster.heartbeat import Beat, forget_beats
from gaitray.cluster.pool import WorkerPool
from gaitray.jobs.base import Job


@dataclass(eq=False)
class Trial:
    """Ties a worker to its Tune trial."""

    id: str
    state: WorkerState
    tune: Any = None
    info: Any = None  # its WorkerInfo, once it has started
    beat: Beat | None = None
    last_heard: float = 0.0
    announced: int = 0  # how many of its jobs are known to have started
    retired: bool = False  # it may be at fault, so a fresh one takes its place


class Trials(FIFOScheduler):
    def __init__(self, pool: WorkerPool, runner: ray.ObjectRef) -> None:
        super().__init__()
        self.live: dict[str, Trial] = {}
        self.reports: list[tuple[Trial, dict[str, Any]]] = []  # not yet acted on
        self._pool, self._queue, self._runner = pool, pool.queue, runner

    def on_trial_add(self, controller: Any, trial: Any) -> None:
        self._controller, self.live[trial.trial_id].tune = controller._tune_controller, trial

    def choose_trial_to_run(self, controller: Any) -> None:
        """Tune starts pending trials unasked."""

    def on_trial_result(self, controller: Any, trial: Any, result: dict[str, Any]) -> str:
        """Leaves the trial waiting, at no cost, until `send` gives it its next step."""
        self.reports.append((self.live[trial.trial_id], result))
        return self.NOOP

    def on_trial_error(self, controller: Any, trial: Any) -> None:
        if trial.trial_id in self.live:
            error = Path(trial.error_file).read_text()  # `get_error` looks for a synced copy
            self.reports.append((self.live[trial.trial_id], {"error": error}))

    def send(self, trial: Trial, bundle: list[Job]) -> None:
        trial.state.jobs = [job.key for job in bundle]
        trial.announced, trial.last_heard = 0, time.monotonic()
        actor = trial.tune.temporary_state.ray_actor
        actor.assign.remote(trial.state.jobs, cloudpickle.dumps(bundle), [self._runner])
        self._controller._schedule_trial_train(trial.tune)
        self.announce(trial, 0)

    def announce(self, trial: Trial, number: int) -> None:
        """Tells that a worker's jobs have started, up to this one."""
        for key in trial.state.jobs[trial.announced : number + 1]:
            trial.announced += 1
            title = self._queue.open[key].title
            self._queue.listen(Started(key, title, trial.info.where, trial.id))

    def remove(self, trial: Trial) -> None:
        """Ends a worker, or withdraws the request for one."""
        del self.live[trial.id]
        self._pool.workers.remove(trial.state)
        self._pool.next_rebalance = 0
        if trial.state.jobs and (actor := trial.tune.temporary_state.ray_actor):
            ray.kill(actor)
        self._controller.stop_trial(trial.tune)
        if trial.info:
            forget_beats(trial.id)
