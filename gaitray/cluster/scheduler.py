"""Starts workers, hands them jobs, and takes their results."""

import time
from collections import Counter, defaultdict
from functools import partial
from typing import Any

from ray.tune.search import Searcher

from gaitray.cluster.attempt import Attempt
from gaitray.cluster.capacity import WorkerState
from gaitray.cluster.events import Notice
from gaitray.cluster.nodes import Nodes, last_line
from gaitray.cluster.pool import WorkerPool
from gaitray.cluster.trials import Trial, Trials
from gaitray.cluster.watchdog import Watchdog
from gaitray.cluster.worker import WorkerInfo
from gaitray.errors import UnfinishedError

MAX_FAILED_STARTS = 8  # in a row, while no worker runs


class JobScheduler:
    def __init__(
        self, pool: WorkerPool, nodes: Nodes, trials: Trials, patience: float, frozen_seconds: int
    ) -> None:
        """`patience` is the seconds to wait for a node, when none can run the jobs."""
        self._pool, self._queue, self._health, self._nodes = pool, pool.queue, pool.health, nodes
        self._trials, self._patience, self._frozen = trials, patience, frozen_seconds
        self._watchdog = Watchdog(trials, nodes, pool.queue, self._record, frozen_seconds)
        self._requests: list[WorkerState] = []
        self._failed_on: dict[str, list[WorkerState]] = defaultdict(list)  # by job
        self._next_look = 0.0
        self._last_active = self._last_possible = time.monotonic()
        self._failed_starts = 0

    def suggest(self, trial_id: str) -> Any:
        """Does all the work, as Tune calls it on every turn. Returns a new worker's settings."""
        if not self._requests:
            self._turn()
        if not self._requests:
            return None if self._queue.open else Searcher.FINISHED
        state = self._requests.pop(0)
        self._trials.live[trial_id] = Trial(trial_id, state)
        needs = {"cpus": state.cpus, "gpus": state.gpus, "avoid": sorted(state.avoid)}
        return needs | {"frozen_seconds": self._frozen}

    def _turn(self) -> None:
        while self._trials.reports:
            self._take_report(*self._trials.reports.pop(0))
        if (now := time.monotonic()) > self._next_look:
            self._next_look = now + 1
            self._nodes.refresh()
            while self._nodes.problems:
                self._tell(f"{self._nodes.problems.popitem()[1]} It is not used.")
            self._watchdog.look(now)
            self._watch_idleness(now)
        if now > self._pool.next_rebalance and self._queue.open:
            self._requests = self._pool.rebalance()
        for trial in list(self._trials.live.values()):
            if not trial.state.jobs and (trial.state.leaving or not self._queue.open):
                self._trials.remove(trial)
        self._deal()

    def _take_report(self, trial: Trial, report: dict[str, Any]) -> None:
        state = trial.state
        if trial.id not in self._trials.live:
            return
        if "error" in report:
            self._died(trial, report["error"])
        elif "info" in report:
            self._started(trial, report["info"])
        else:
            for number, attempt in enumerate(report["attempts"]):
                self._trials.announce(trial, number)
                self._record(trial, attempt)
            for key in state.jobs[len(report["attempts"]) :]:
                self._queue.release(key)
            state.jobs, state.last_needed = [], time.monotonic()
            if trial.retired:
                self._trials.remove(trial)
            elif state.leaving:  # now that it is free, it may be wanted after all
                self._pool.next_rebalance = 0

    def _started(self, trial: Trial, info: WorkerInfo) -> None:
        if info.device.node not in self._nodes.alive:
            self._nodes.refresh()  # it may have joined this very second
            self._next_look = 0
        if info.device.node not in self._nodes.alive:
            self._trials.remove(trial)
            return
        trial.info, trial.state.device, trial.state.last_needed = (
            info,
            info.device,
            time.monotonic(),
        )
        self._failed_starts = self._pool.next_rebalance = 0
        if info.gpu:
            self._health.checked(info.device, info.gpu, is_shared=trial.state.gpus < 1)

    def _died(self, trial: Trial, error: str) -> None:
        self._trials.remove(trial)
        if trial.state.jobs:
            self._watchdog.died(trial, error)
        elif not trial.info:
            self._failed_starts += 1
            if self._failed_starts >= MAX_FAILED_STARTS and not self._is_active():
                raise UnfinishedError(f"No worker can start: {last_line(error)}")

    def _record(self, trial: Trial, attempt: Attempt) -> None:
        key, fault = attempt.key, attempt.fault
        if not fault:
            self._health.succeeded(trial.info.device)
        else:
            self._failed_on[key].append(trial.state)
            if fault == "gpu" or (fault in ("error", "crash") and self._queue.has_worked(key)):
                trial.retired, self._pool.next_rebalance = True, 0
                self._health.failed(trial.info.device, key, attempt.reason)
        self._queue.record(attempt, trial.state.need.size)

    def _deal(self) -> None:
        """Gives ready jobs to free workers: those on the least busy cards first."""
        free = [
            t for t in self._trials.live.values() if not t.state.jobs and self._can_work(t.state)
        ]
        if not free or not any(self._queue.ready.values()):
            return
        busy = Counter(state.device for state in self._pool.workers if state.jobs and state.gpus)
        workers = max(1, sum(state.fits for state in self._pool.workers))
        while free and any(self._queue.ready.values()):
            trial = min(free, key=lambda t: (busy[t.state.device], -t.state.last_needed))
            free.remove(trial)
            needs, accepts = self._pool.needs_served(trial.state), partial(self._suits, trial.state)
            if bundle := self._queue.take(needs, workers, accepts):
                busy[trial.state.device] += bool(trial.state.gpus)
                self._trials.send(trial, bundle)

    def _can_work(self, state: WorkerState) -> bool:
        if not state.device or not state.fits or state.leaving:
            return False
        return state.device.node in self._nodes.passed

    def _suits(self, state: WorkerState, key: str) -> bool:
        """A job that failed waits for the device, and then the worker, where it failed least."""
        if not (failed := self._failed_on.get(key)):
            return True

        def record(worker: WorkerState) -> tuple[int, int]:
            return sum(w.device == worker.device for w in failed), failed.count(worker)

        return not any(
            other.fits and not (other.leaving or other.stalled) and record(other) < record(state)
            for other in self._pool.workers
            if other.need.gpu == state.need.gpu and other.need.size >= state.need.size
        )

    def _watch_idleness(self, now: float) -> None:
        """Says why nothing runs, and gives up when no node has been able to for too long."""
        possible = any(state.fits or state.jobs for state in self._pool.workers)
        if self._is_active() or not any(self._queue.ready.values()):
            self._last_active = self._last_possible = now
        elif possible:
            self._last_possible = now
            if now - self._last_active > 60:
                self._tell("Waiting for resources, which other work may be holding.")
        elif now - self._last_possible > self._patience:
            cure = " To use no GPU, add --gpus 0." if self._pool.has_gpus else ""
            raise UnfinishedError(f"No node can run the remaining jobs.{cure}")
        elif self._pool.can_grow and self._pool.workers:
            self._tell("Waiting for the cluster to add a node that can run the jobs.")

    def _is_active(self) -> bool:
        return any(state.jobs for state in self._pool.workers)

    def _tell(self, text: str) -> None:
        self._queue.listen(Notice(text))
