"""Notices workers that froze, crashed or went with their node, and takes their jobs back."""

from collections.abc import Callable
from functools import partial

from gaitray.cluster.attempt import Attempt, Fault
from gaitray.cluster.events import Failed, Progressed
from gaitray.cluster.heartbeat import is_working, read_beats
from gaitray.cluster.nodes import Nodes
from gaitray.cluster.queue import JobQueue
from gaitray.cluster.trials import Trial, Trials

ANSWER_SECONDS = 30  # for a node to say what became of a worker


class Watchdog:
    def __init__(
        self,
        trials: Trials,
        nodes: Nodes,
        queue: JobQueue,
        record: Callable[[Trial, Attempt], None],
        frozen_seconds: int,
    ) -> None:
        self._trials, self._nodes, self._queue = trials, nodes, queue
        self._record, self._frozen = record, frozen_seconds

    def look(self, now: float) -> None:
        for trial in list(self._trials.live.values()):
            if trial.info and trial.info.device.node not in self._nodes.alive:
                self._abandon(trial, "lost", "its node was lost")
        self._watch_beats(now)

    def died(self, trial: Trial, error: str) -> None:
        """Asks the node of a dead worker for its last output."""
        then = partial(self._explained, trial, error)
        self._nodes.call(trial.info.device.node, trial.info.output.crash, then, ANSWER_SECONDS)

    def _watch_beats(self, now: float) -> None:
        busy = [trial for trial in self._trials.live.values() if trial.state.jobs]
        beats = read_beats([trial.id for trial in busy]) if busy else {}
        for trial in busy:
            if (beat := beats.get(trial.id)) and beat != trial.beat:
                moved = not trial.beat or beat[1:] != trial.beat[1:]
                trial.beat, trial.last_heard = beat, now
                if beat.key in trial.state.jobs:
                    self._trials.announce(trial, trial.state.jobs.index(beat.key))
                    if beat.share and moved:
                        self._queue.listen(Progressed(beat.key, beat.share))
            elif now - trial.last_heard > self._frozen * 0.8:
                trial.last_heard = now
                task, then = partial(is_working, trial.info.pid), partial(self._probed, trial, now)
                self._nodes.call(trial.info.device.node, task, then, ANSWER_SECONDS)

    def _probed(self, trial: Trial, asked: float, working: bool | Exception) -> None:
        silent = trial.id in self._trials.live and trial.state.jobs and trial.last_heard == asked
        if silent and working is not True:
            self._abandon(
                trial, "crash", "its worker froze: it neither answers nor uses the processor"
            )

    def _explained(self, trial: Trial, error: str, crash: Attempt | Exception) -> None:
        if isinstance(crash, Exception):
            crash = Attempt(trial.state.jobs[0], fault="lost", reason="its node was lost")
        if not crash.key:  # it died while it waited, so no job is to blame
            for key in trial.state.jobs:
                self._queue.listen(Failed(key, "its worker had died", final=False))
                self._queue.release(key)
            return
        if "running low on memory" in error:
            crash = crash._replace(fault="memory", reason="Ray killed it, as memory ran out")
        elif "SIGTERM" in error:
            crash = crash._replace(fault="lost", reason="its worker was ended by SIGTERM")
        self._lose_jobs(trial, crash._replace(details=f"{crash.details}\n{error}".strip()))

    def _abandon(self, trial: Trial, fault: Fault, reason: str) -> None:
        self._trials.remove(trial)
        if trial.state.jobs:
            self._lose_jobs(trial, Attempt(trial.beat.key if trial.beat else "", 0, fault, reason))

    def _lose_jobs(self, trial: Trial, attempt: Attempt) -> None:
        """Counts an attempt against the job that was running. Its bundle is merely ready again."""
        jobs = trial.state.jobs
        attempt = attempt if attempt.key in jobs else attempt._replace(key=jobs[0])
        self._trials.announce(trial, jobs.index(attempt.key))
        self._record(trial, attempt._replace(details=attempt.details or attempt.reason))
        for key in jobs:
            if key != attempt.key:
                self._queue.release(key)
