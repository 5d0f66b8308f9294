"""Which jobs are ready, and what becomes of those that fail. Knows nothing of Ray."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from gaitray.cluster.attempt import Attempt
from gaitray.cluster.events import Done, Failed, Listener
from gaitray.errors import InputError, UnfinishedError
from gaitray.jobs.base import Job

ATTEMPTS = 4
MAX_SIZE = 4
BUNDLE_SECONDS = 1.0  # tiny jobs travel together, up to about this much work
MAX_SKIPPED = 50  # a worker that must pass over so many jobs, having failed them, gets none


class Resources(NamedTuple):
    """What a job needs. `size` counts quarters of a GPU, or else cores with their memory."""

    gpu: bool
    size: int = 1


class JobQueue:
    def __init__(self, jobs: Sequence[Job], listen: Listener, attempts: int = ATTEMPTS) -> None:
        """Jobs are handed out in this order, as far as their needs allow."""
        self.open = {job.key: job for job in jobs}
        self.open_by_gpu = Counter(job.uses_gpu for job in jobs)
        self.ready: dict[Resources, list[tuple[int, str]]] = defaultdict(list)
        self.listen, self._max_attempts = listen, attempts
        self._order = {key: position for position, key in enumerate(self.open)}
        self._unmet: Counter[str] = Counter()
        self._dependents: dict[str, list[str]] = defaultdict(list)
        self._attempts: Counter[str] = Counter()
        self._sizes: dict[str, int] = {}  # by title
        self._timings: dict[str, tuple[float, int]] = {}  # by title: mean seconds, and jobs
        for job in jobs:
            for need in job.needs:
                if need.key in self.open:
                    self._dependents[need.key].append(job.key)
                    self._unmet[job.key] += 1
            if not self._unmet[job.key]:
                self.release(job.key)

    def take(
        self, needs: Iterable[Resources], workers: int, accepts: Callable[[str], bool] = bool
    ) -> list[Job]:
        """Returns the next job with one of these needs, and more if they are known to be tiny."""
        heaps = [self.ready[need] for need in needs]
        bundle: list[Job] = []
        skipped: list[str] = []
        seconds, fair_share = 0.0, max(1, sum(map(len, heaps)) // workers)
        while len(bundle) < fair_share and len(skipped) < MAX_SKIPPED and any(heaps):
            heap = min(filter(None, heaps), key=lambda heap: heap[0])
            job = self.open[heap[0][1]]
            if not accepts(job.key):
                skipped.append(heapq.heappop(heap)[1])
                continue
            # A job that has failed goes alone, in case it takes its worker down with it.
            known = job.title in self._timings and not self._attempts[job.key]
            seconds += self._timings[job.title][0] if known else 2 * BUNDLE_SECONDS
            if bundle and seconds > BUNDLE_SECONDS:
                break
            heapq.heappop(heap)
            bundle.append(job)
        for key in skipped:
            self.release(key)
        return bundle

    def release(self, key: str) -> None:
        """Makes a job ready, or ready again if its worker never began it."""
        job = self.open[key]
        need = Resources(job.uses_gpu, self._sizes.get(job.title, 1))
        heapq.heappush(self.ready[need], (self._order[key], key))

    def record(self, attempt: Attempt, size: int = 1) -> None:
        """Takes the end of an attempt, made by a worker of this size. Raises if none can go on."""
        key, job = attempt.key, self.open[attempt.key]
        if attempt.fault == "disk":
            raise UnfinishedError(f"The store's disk is full ({attempt.reason}).")
        if attempt.fault == "input":
            raise InputError(attempt.reason)
        if not attempt.fault:
            self._finish(job, attempt.seconds)
            return
        self._attempts[key] += 1
        reason = f"{job.title}: {attempt.explained()}"
        if attempt.fault == "permanent" or self._attempts[key] == self._max_attempts:
            self._fail(key, reason, attempt.details)
            return
        self.listen(Failed(key, reason, False, attempt.details))
        # A worker that is killed twice under one job was most likely killed for its memory.
        if attempt.fault == "memory" or (attempt.fault == "killed" and self._attempts[key] > 1):
            self._enlarge(job.title, min(2 * size, MAX_SIZE))
        self.release(key)

    def has_worked(self, key: str) -> bool:
        """Whether jobs like this one have succeeded."""
        return self.open[key].title in self._timings

    def _enlarge(self, title: str, size: int) -> None:
        if size > self._sizes.get(title, 1):
            self._sizes[title] = size
            keys = [key for heap in self.ready.values() for _, key in heap]
            self.ready.clear()
            for key in keys:
                self.release(key)

    def _finish(self, job: Job, seconds: float) -> None:
        self._close(job.key)
        self.listen(Done(job.key, seconds))
        mean, count = self._timings.get(job.title, (0.0, 0))
        self._timings[job.title] = mean + (seconds - mean) / (count + 1), count + 1
        for dependent in self._dependents.pop(job.key, ()):
            self._unmet[dependent] -= 1
            if not self._unmet[dependent]:
                self.release(dependent)

    def _fail(self, key: str, reason: str, details: str = "") -> None:
        if key in self.open:
            self._close(key)
            self.listen(Failed(key, reason, True, details))
            for dependent in self._dependents.pop(key, ()):
                self._fail(dependent, reason)

    def _close(self, key: str) -> None:
        self.open_by_gpu[self.open.pop(key).uses_gpu] -= 1
