"""Which jobs are ready, and what becomes of those that fail. Knows nothing of Ray."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gaitray.cluster.attempt import Attempt
from gaitray.cluster.events import Done, Failed, Listener
from gaitray.errors import InputError, UnfinishedError
from gaitray.jobs.base import Job

ATTEMPTS = 4
MAX_SIZE = 4
BUNDLE_SECONDS = 1.0  # tiny jobs travel together, up to about this much work


class Resources(NamedTuple):
    """What a job needs. `size` counts quarters of a GPU, or else cores with their memory."""

    gpu: bool
    size: int = 1


class JobQueue:
    def __init__(self, jobs: Sequence[Job], listen: Listener, attempts: int = ATTEMPTS) -> None:
        """Jobs are handed out in this order, as far as their needs allow."""
        self.open = {job.key: job for job in jobs}
        self.listen, self._max_attempts = listen, attempts
        self.failures: dict[str, str] = {}
        self.ready: dict[Resources, list[tuple[int, str]]] = defaultdict(list)
        self._order = {key: position for position, key in enumerate(self.open)}
        self._unmet: Counter[str] = Counter()
        self._dependents: dict[str, list[str]] = defaultdict(list)
        self._attempts: Counter[str] = Counter()
        self._size: dict[str, int] = {}
        self._timings: dict[str, tuple[float, int]] = {}  # by title: mean seconds, and jobs
        for job in jobs:
            for need in job.needs:
                if need.key in self.open:
                    self._dependents[need.key].append(job.key)
                    self._unmet[job.key] += 1
            if not self._unmet[job.key]:
                self._release(job.key)

    def take(self, kinds: Iterable[Resources], workers: int) -> list[Job]:
        """The next job of these kinds, with more if they are known to be tiny."""
        heaps = [self.ready[resources] for resources in kinds]
        bundle: list[Job] = []
        seconds, fair_share = 0.0, max(1, sum(map(len, heaps)) // workers)
        while len(bundle) < fair_share and any(heaps):
            heap = min(filter(None, heaps), key=lambda heap: heap[0])
            job = self.open[heap[0][1]]
            # A job that has failed goes alone, in case it takes its worker down with it.
            known = job.title in self._timings and not self._attempts[job.key]
            seconds += self._timings[job.title][0] if known else 2 * BUNDLE_SECONDS
            if bundle and seconds > BUNDLE_SECONDS:
                break
            heapq.heappop(heap)
            bundle.append(job)
        return bundle

    def record(self, attempt: Attempt) -> None:
        key = attempt.key
        if attempt.fault == "disk":
            raise UnfinishedError(f"The store's disk is full ({attempt.reason}).")
        if attempt.fault == "input":
            raise InputError(attempt.reason.removeprefix("InputError: "))
        if not attempt.fault:
            job = self.open.pop(key)
            self.listen(Done(key, attempt.seconds))
            mean, count = self._timings.get(job.title, (0.0, 0))
            self._timings[job.title] = mean + (attempt.seconds - mean) / (count + 1), count + 1
            for dependent in self._dependents.pop(key, ()):
                self._unmet[dependent] -= 1
                if not self._unmet[dependent]:
                    self._release(dependent)
            return
        self._attempts[key] += 1
        # The same seed diverges the same way.
        if attempt.fault == "diverged" or self._attempts[key] == self._max_attempts:
            self._fail(key, f"{self.open[key].title}: {attempt.reason}")
            return
        self.listen(Failed(key, f"{self.open[key].title}: {attempt.reason}", final=False))
        # A worker that dies twice under one job was most likely killed for its memory.
        if attempt.fault == "memory" or (attempt.fault == "lost" and self._attempts[key] > 1):
            self._size[key] = min(2 * self._size.get(key, 1), MAX_SIZE)
        self._release(key)

    def has_worked(self, key: str) -> bool:
        """Whether jobs like this one have succeeded."""
        return self.open[key].title in self._timings

    def _release(self, key: str) -> None:
        resources = Resources(self.open[key].uses_gpu, self._size.get(key, 1))
        heapq.heappush(self.ready[resources], (self._order[key], key))

    def _fail(self, key: str, reason: str) -> None:
        if key in self.open:
            self.open.pop(key)
            self.failures[key] = reason
            self.listen(Failed(key, reason, final=True))
            for dependent in self._dependents.pop(key, ()):
                self._fail(dependent, reason)
