"""The Tune scheduler that starts workers and hands them their bundles."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import ray
from ray import cloudpickle
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from gaitray.cluster.backlog import Outcome
from gaitray.cluster.crew import Crew, Seat
from gaitray.cluster.nodes import Nodes

PATIENCE = 600  # seconds to wait for a node, when none that is left can run the jobs
FALSE_STARTS = 3


class Dispatcher(FIFOScheduler):
    def __init__(
        self,
        crew: Crew,
        nodes: Nodes,
        shop: ray.ObjectRef,
        tell: Callable[[str], None],
        watch: Callable[[], None],
    ) -> None:
        super().__init__()
        self.halted = ""
        self._crew, self._backlog, self._nodes, self._shop = crew, crew.backlog, nodes, shop
        self._tell, self._watch = tell, watch
        self._false_starts: Counter[str] = Counter()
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
        for outcome in result["outcomes"]:
            self._settle(seat, outcome)
        self._requeue(seat, "its worker could not receive it")
        shapes = self._crew.served_by(seat.shape)
        bundle = [] if self.halted else self._backlog.take(shapes, len(self._crew.seats))
        if bundle:
            seat.holding = [job.key for job in bundle]
            trial.temporary_state.ray_actor.assign.remote(cloudpickle.dumps(bundle), [self._shop])
        elif self._crew.should_leave(seat):
            del self._crew.seats[trial.trial_id]
            return self.STOP
        return self.CONTINUE

    def on_trial_error(self, controller: Any, trial: Any) -> None:
        cause = (str(trial.get_error()).strip().splitlines() or [""])[-1][:300]
        seat = self._vacate(trial.trial_id, f"its worker died: {cause}")
        if seat and not seat.started:
            self._false_starts[seat.node.id] += 1
            if self._false_starts[seat.node.id] == FALSE_STARTS:
                self._nodes.usable.pop(seat.node.id, None)
                self._tell(f"Workers cannot start on {seat.node.name}: {cause}")
                self.halted = "" if self._nodes.usable else "No node can start a worker."

    def _settle(self, seat: Seat, outcome: Outcome) -> None:
        seat.holding.remove(outcome.key)
        if outcome.fault == "disk":
            self.halted = f"The store's disk is full ({outcome.reason}). Free some space."
            return
        if seat.shape.gpu and not outcome.fault and outcome.device == "cpu":
            self._tell(f"PyTorch cannot use the GPU of {seat.node.name}; its CPU is used.")
        self._backlog.settle(outcome)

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
        if self._crew.seats:
            self._last_staffed = now
        elif now - self._last_staffed > PATIENCE:
            self.halted = "No node that is left can run the remaining jobs."
        self._watch()
