"""Which jobs are ready, and what becomes of those that fail. Knows nothing of Ray."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from gaitray.cluster.events import Done, Failed, Listener
from gaitray.jobs.base import Job

ATTEMPTS = 4
MAX_ROOM = 4
BUNDLE_SECONDS = 1.0  # tiny jobs travel together, up to about this much work

Fault = Literal["", "error", "diverged", "memory", "lost", "disk", "input"]


class Shape(NamedTuple):
    """What a job needs. `room` counts quarters of a GPU, or else cores with their memory."""

    gpu: bool
    room: int = 1


class Outcome(NamedTuple):
    key: str
    seconds: float = 0.0
    fault: Fault = ""
    reason: str = ""
    device: str = "cpu"


class Backlog:
    def __init__(self, jobs: Sequence[Job], listen: Listener = lambda event: None) -> None:
        """Jobs are handed out in this order, as far as their needs allow."""
        self.open = {job.key: job for job in jobs}
        self._listen = listen
        self.failures: dict[str, str] = {}
        self.ready: dict[Shape, list[tuple[int, str]]] = defaultdict(list)
        self._order = {key: position for position, key in enumerate(self.open)}
        self._unmet: Counter[str] = Counter()
        self._dependents: dict[str, list[str]] = defaultdict(list)
        self._attempts: Counter[str] = Counter()
        self._room: dict[str, int] = {}
        self._left = Counter(job.title for job in jobs)
        self._light = {job.title for job in jobs if job.is_light}
        self._timings: dict[str, tuple[float, int]] = {}  # by title: seconds and jobs
        for job in jobs:
            for need in job.needs:
                if need.key in self.open:
                    self._dependents[need.key].append(job.key)
                    self._unmet[job.key] += 1
            if not self._unmet[job.key]:
                self._release(job.key)

    def take(self, shapes: Iterable[Shape], workers: int) -> list[Job]:
        """The next job of these shapes, with more if they are known to be tiny."""
        heaps = [self.ready[shape] for shape in shapes]
        bundle: list[Job] = []
        seconds, fair_share = 0.0, max(1, sum(map(len, heaps)) // workers)
        while len(bundle) < fair_share and any(heaps):
            heap = min(filter(None, heaps), key=lambda heap: heap[0])
            job = self.open[heap[0][1]]
            # A job that has failed goes alone, in case it takes its worker down with it.
            known = job.title in self._timings and not self._attempts[job.key]
            seconds += self._mean(job.title) if known else 2 * BUNDLE_SECONDS
            if bundle and seconds > BUNDLE_SECONDS:
                break
            heapq.heappop(heap)
            bundle.append(job)
        return bundle

    def settle(self, outcome: Outcome) -> None:
        key = outcome.key
        if not outcome.fault:
            job = self._close(key)
            self._listen(Done(key, outcome.seconds))
            seconds, count = self._timings.get(job.title, (0.0, 0))
            self._timings[job.title] = seconds + outcome.seconds, count + 1
            for dependent in self._dependents.pop(key, ()):
                self._unmet[dependent] -= 1
                if not self._unmet[dependent]:
                    self._release(dependent)
            return
        self._attempts[key] += 1
        # The same seed diverges the same way.
        if outcome.fault == "diverged" or self._attempts[key] == ATTEMPTS:
            self._fail(key, f"{self.open[key].title}: {outcome.reason}")
            return
        # A worker that dies twice under one job was most likely killed for its memory.
        if outcome.fault == "memory" or (outcome.fault == "lost" and self._attempts[key] > 1):
            self._room[key] = min(2 * self._room.get(key, 1), MAX_ROOM)
        self._release(key)

    def has_worked(self, key: str) -> bool:
        """Whether jobs like this one have succeeded."""
        return self.open[key].title in self._timings

    def seconds_left(self) -> float | None:
        """Of one worker. A heavy job of a new title counts as the average of those seen."""
        seen = [self._mean(title) for title in self._timings if title not in self._light]
        if not self._timings:
            return None
        usual = sum(seen) / max(len(seen), 1)
        return sum(
            left
            * (self._mean(title) if title in self._timings else usual * (title not in self._light))
            for title, left in self._left.items()
        )

    def _mean(self, title: str) -> float:
        seconds, count = self._timings[title]
        return seconds / count

    def _release(self, key: str) -> None:
        shape = Shape(self.open[key].uses_gpu, self._room.get(key, 1))
        heapq.heappush(self.ready[shape], (self._order[key], key))

    def _close(self, key: str) -> Job:
        job = self.open.pop(key)
        self._left[job.title] -= 1
        return job

    def _fail(self, key: str, reason: str) -> None:
        if key in self.open:
            self._close(key)
            self.failures[key] = reason
            self._listen(Failed(key, reason, final=True))
            for dependent in self._dependents.pop(key, ()):
                self._fail(dependent, reason)
