"""The Tune scheduler that starts workers and hands them their bundles."""

import pickle
import time
from collections import defaultdict
from typing import Any

import ray
from ray import cloudpickle
from ray.experimental.internal_kv import _internal_kv_get
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from gaitray.cluster.attempt import Attempt
from gaitray.cluster.events import Notice, Progressed, Started
from gaitray.cluster.nodes import Node, Nodes
from gaitray.cluster.pool import WorkerPool, WorkerState
from gaitray.errors import InputError, UnfinishedError

PATIENCE = 600  # seconds to wait for a node, when none that is left can run the jobs
MAX_FAILURES = 3


class JobScheduler(FIFOScheduler):
    def __init__(self, pool: WorkerPool, nodes: Nodes, runner: ray.ObjectRef) -> None:
        super().__init__()
        self.halted: Exception | None = None
        self._pool, self._queue, self._nodes, self._runner = pool, pool.queue, nodes, runner
        self._tell = lambda text: pool.queue.listen(Notice(text))
        self._failures: dict[Node, set[str]] = defaultdict(set)
        self._faulty: set[str] = set()  # jobs that have failed on two nodes
        self._next_look = self._next_request = 0.0
        self._last_had_workers = time.monotonic()

    @property
    def _over(self) -> bool:
        return bool(self.halted) or not self._queue.open

    def suggest(self, trial_id: str) -> Any:
        """Tune asks on every turn of its loop, so the slower checks are rationed."""
        now = time.monotonic()
        if now > self._next_look or self._over:
            self._next_look = now + 1
            self._look_around(now)
        if self._over:
            return Searcher.FINISHED
        if now < self._next_request and self._pool.workers:
            return None
        worker = self._pool.next_worker(self._nodes.usable.values())
        if worker is None:
            self._next_request = now + 0.2
            return None
        self._pool.workers[trial_id] = worker
        return {"node": worker.node.id, "cpus": worker.cpus, "gpus": worker.gpus}

    def choose_trial_to_run(self, controller: Any) -> None:
        """Tune starts pending trials unasked. This stops those that it would wait on for ever."""
        for trial in list(controller.get_live_trials()):
            worker = self._pool.workers.get(trial.trial_id)
            if worker and (self._over or worker.node.id not in self._nodes.usable):
                self._remove(trial.trial_id, "its node was lost")
                controller.stop_trial(trial)

    def on_trial_result(self, controller: Any, trial: Any, result: dict[str, Any]) -> str:
        worker = self._pool.workers[trial.trial_id]
        if worker.holding or not worker.started:
            worker.last_busy = time.monotonic()
        worker.started = True
        sound = [self._record(worker, attempt) for attempt in result["attempts"]]
        self._requeue(worker, "its worker could not receive it")
        if all(sound) and not self.halted and not self._pool.is_surplus(worker):
            bundle = self._queue.take(self._pool.served_by(worker.need), len(self._pool.workers))
            if bundle:
                worker.holding = [job.key for job in bundle]
                actor = trial.temporary_state.ray_actor
                actor.assign.remote(cloudpickle.dumps(bundle), [self._runner])
                self._announce(worker)
            if bundle or not self._pool.should_leave(worker):
                return self.CONTINUE
        del self._pool.workers[trial.trial_id]
        return self.STOP

    def on_trial_error(self, controller: Any, trial: Any) -> None:
        cause = (str(trial.get_error()).strip().splitlines() or [""])[-1][:300]
        worker = self._remove(trial.trial_id, f"its worker died: {cause}")
        if worker and not worker.started:
            self._count_failure(worker.node, trial.trial_id, cause)
            if not self._nodes.usable:
                self.halted = UnfinishedError("No node can start a worker.")

    def _record(self, worker: WorkerState, attempt: Attempt) -> bool:
        """False if the worker itself may be at fault, so that a fresh one takes its place."""
        worker.holding.remove(attempt.key)
        if not attempt.fault:
            self._failures.pop(worker.node, None)
            if worker.need.gpu and attempt.device == "cpu":
                self._tell(f"PyTorch cannot use the GPU of {worker.node.name}; its CPU is used.")
        suspect = attempt.fault == "error" and self._queue.has_worked(attempt.key)
        if suspect:
            self._blame(worker.node, attempt)
        try:
            self._queue.record(attempt)
        except (InputError, UnfinishedError) as error:
            self.halted = error
        self._announce(worker)
        return not suspect

    def _blame(self, node: Node, attempt: Attempt) -> None:
        """The node is at fault until the job fails on another too, which clears them both."""
        for other, failed in self._failures.items():
            if other != node and attempt.key in failed:
                self._faulty.add(attempt.key)
                failed.remove(attempt.key)
                if len(failed) == MAX_FAILURES - 1:
                    self._nodes.usable[other.id] = other
                    self._tell(f"The node {other.name} was not at fault, and is used again.")
        if attempt.key not in self._faulty and len(self._nodes.usable) > 1:
            self._count_failure(node, attempt.key, attempt.reason)

    def _count_failure(self, node: Node, what: str, cause: str) -> None:
        """A node is dropped when several different things fail there with no success between."""
        self._failures[node].add(what)
        if len(self._failures[node]) >= MAX_FAILURES:
            self._nodes.usable.pop(node.id, None)
            self._tell(f"The node {node.name} keeps failing, and is no longer used: {cause}")

    def _remove(self, trial_id: str, reason: str) -> WorkerState | None:
        if worker := self._pool.workers.pop(trial_id, None):
            self._requeue(worker, reason)
        return worker

    def _requeue(self, worker: WorkerState, reason: str) -> None:
        while worker.holding and not self.halted:
            self._queue.record(Attempt(worker.holding.pop(), fault="lost", reason=reason))

    def _look_around(self, now: float) -> None:
        for refusal in self._nodes.refresh():
            self._tell(f"{refusal} It is not used.")
        for node in {worker.node.name for worker in self._pool.workers.values() if worker.stalled}:
            self._tell(f"Waiting for resources on {node}, which other work may be holding.")
        if self._pool.workers:
            self._last_had_workers = now
        elif now - self._last_had_workers > PATIENCE:
            self.halted = UnfinishedError("No node that is left can run the remaining jobs.")
        for trial_id, worker in self._pool.workers.items():
            if worker.holding and (report := _internal_kv_get(trial_id)):
                event = Progressed(*pickle.loads(report))
                if event.key == worker.holding[0]:
                    self._queue.listen(event)

    def _announce(self, worker: WorkerState) -> None:
        """Tells that the next job of a worker's bundle has started."""
        for key in worker.holding[:1]:
            self._queue.listen(Started(key, self._queue.open[key].title, worker.node.name))
