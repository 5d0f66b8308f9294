"""The Tune scheduler that starts workers and hands them their bundles."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import ray
from ray import cloudpickle
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from gaitray.cluster.backlog import Outcome
from gaitray.cluster.crew import Crew, Seat
from gaitray.cluster.nodes import Node, Nodes
from gaitray.errors import InputError, UnfinishedError

PATIENCE = 600  # seconds to wait for a node, when none that is left can run the jobs
STRIKES = 3


class Dispatcher(FIFOScheduler):
    def __init__(
        self,
        crew: Crew,
        nodes: Nodes,
        runner: ray.ObjectRef,
        tell: Callable[[str], None],
        watch: Callable[[], None],
    ) -> None:
        super().__init__()
        self.halted: Exception | None = None
        self._crew, self._backlog, self._nodes, self._runner = crew, crew.backlog, nodes, runner
        self._tell, self._watch = tell, watch
        self._strikes: dict[Node, set[str]] = defaultdict(set)
        self._faulty: set[str] = set()  # jobs that have failed on two nodes
        self._next_look = self._next_hire = 0.0
        self._last_staffed = time.monotonic()

    @property
    def _over(self) -> bool:
        return bool(self.halted) or not self._backlog.open

    def hire(self, trial_id: str) -> Any:
        """Tune asks on every turn of its loop, so the slower checks are rationed."""
        now = time.monotonic()
        if now > self._next_look or self._over:
            self._next_look = now + 1
            self._look_around(now)
        if self._over:
            return Searcher.FINISHED
        if now < self._next_hire and self._crew.seats:
            return None
        seat = self._crew.vacancy(self._nodes.usable.values())
        if seat is None:
            self._next_hire = now + 0.2
            return None
        self._crew.seats[trial_id] = seat
        return {"node": seat.node.id, "cpus": seat.cpus, "gpus": seat.gpus}

    def choose_trial_to_run(self, controller: Any) -> None:
        """Tune starts pending trials unasked. This stops those that it would wait on for ever."""
        for trial in list(controller.get_live_trials()):
            seat = self._crew.seats.get(trial.trial_id)
            if seat and (self._over or seat.node.id not in self._nodes.usable):
                self._vacate(trial.trial_id, "its node was lost")
                controller.stop_trial(trial)

    def on_trial_result(self, controller: Any, trial: Any, result: dict[str, Any]) -> str:
        seat = self._crew.seats[trial.trial_id]
        seat.last_busy = time.monotonic() if seat.holding or not seat.started else seat.last_busy
        seat.started = True
        sound = [self._settle(seat, outcome) for outcome in result["outcomes"]]
        self._requeue(seat, "its worker could not receive it")
        if all(sound) and not self.halted and not self._crew.is_surplus(seat):
            bundle = self._backlog.take(self._crew.served_by(seat.shape), len(self._crew.seats))
            if bundle:
                seat.holding = [job.key for job in bundle]
                worker = trial.temporary_state.ray_actor
                worker.assign.remote(cloudpickle.dumps(bundle), [self._runner])
            if bundle or not self._crew.should_leave(seat):
                return self.CONTINUE
        del self._crew.seats[trial.trial_id]
        return self.STOP

    def on_trial_error(self, controller: Any, trial: Any) -> None:
        cause = (str(trial.get_error()).strip().splitlines() or [""])[-1][:300]
        seat = self._vacate(trial.trial_id, f"its worker died: {cause}")
        if seat and not seat.started:
            self._strike(seat.node, trial.trial_id, cause)
            if not self._nodes.usable:
                self.halted = UnfinishedError("No node can start a worker.")

    def _settle(self, seat: Seat, outcome: Outcome) -> bool:
        """False if the worker itself may be at fault, so that a fresh one takes its place."""
        seat.holding.remove(outcome.key)
        if outcome.fault == "disk":
            self.halted = UnfinishedError(f"The store's disk is full ({outcome.reason}).")
        elif outcome.fault == "input":
            self.halted = InputError(outcome.reason.removeprefix("InputError: "))
        elif not outcome.fault:
            self._strikes.pop(seat.node, None)
            if seat.shape.gpu and outcome.device == "cpu":
                self._tell(f"PyTorch cannot use the GPU of {seat.node.name}; its CPU is used.")
        suspect = outcome.fault == "error" and self._backlog.has_worked(outcome.key)
        if suspect:
            self._blame(seat.node, outcome)
        if not self.halted:
            self._backlog.settle(outcome)
        return not suspect

    def _blame(self, node: Node, outcome: Outcome) -> None:
        """The node is at fault until the job fails on another too, which clears them both."""
        for other, failed in self._strikes.items():
            if other != node and outcome.key in failed:
                self._faulty.add(outcome.key)
                failed.remove(outcome.key)
                if len(failed) == STRIKES - 1:
                    self._nodes.usable[other.id] = other
                    self._tell(f"The node {other.name} was not at fault, and is used again.")
        if outcome.key not in self._faulty and len(self._nodes.usable) > 1:
            self._strike(node, outcome.key, outcome.reason)

    def _strike(self, node: Node, what: str, cause: str) -> None:
        """A node is dropped when several different things fail there with no success between."""
        self._strikes[node].add(what)
        if len(self._strikes[node]) >= STRIKES:
            self._nodes.usable.pop(node.id, None)
            self._tell(f"The node {node.name} keeps failing, and is no longer used: {cause}")

    def _vacate(self, trial_id: str, reason: str) -> Seat | None:
        if seat := self._crew.seats.pop(trial_id, None):
            self._requeue(seat, reason)
        return seat

    def _requeue(self, seat: Seat, reason: str) -> None:
        while seat.holding and not self.halted:
            self._backlog.settle(Outcome(seat.holding.pop(), fault="lost", reason=reason))

    def _look_around(self, now: float) -> None:
        for refusal in self._nodes.refresh():
            self._tell(f"{refusal} It is not used.")
        for node in {seat.node.name for seat in self._crew.seats.values() if seat.stalled}:
            self._tell(f"Waiting for resources on {node}, which other work may be holding.")
        if self._crew.seats:
            self._last_staffed = now
        elif now - self._last_staffed > PATIENCE:
            self.halted = UnfinishedError("No node that is left can run the remaining jobs.")
        self._watch()
