"""The listener that shows a run's progress and failures, and keeps them for `status`."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gaitray.cluster.events import Done, Event, Failed, Notice, Progressed, Started
from gaitray.display import Advance, Display
from gaitray.jobs.base import Job
from gaitray.results.activity import Activity, RunningJob, write_activity
from gaitray.results.failures import log_failure

_SHOWN_JOBS = 5  # under the bar
_SHOWN_FAILURES = 3  # different ones, of jobs with one title


class Monitor:
    def __init__(self, jobs: Sequence[Job], folder: Path, display: Display, debug: bool) -> None:
        self._titles = {job.key: job.title for job in jobs}
        self._folder, self._display, self._debug = folder, display, debug
        self._left = Counter(self._titles.values())
        self._light = {job.title for job in jobs if job.is_light}
        self._done: Counter[str] = Counter()
        self._seconds: dict[str, float] = defaultdict(float)
        self._running: dict[str, tuple[Started, float]] = {}
        self._shares: dict[str, float] = {}
        self._failed = 0
        self._reasons: dict[str, set[str]] = defaultdict(set)
        self._lock = threading.Lock()

    def __call__(self, event: Event) -> None:
        if isinstance(event, Notice):
            self._display.tell(event.text)
            return
        title = self._titles[event.key]
        if isinstance(event, Failed) and event.details:
            self._explain(event, title)
        with self._lock:
            if isinstance(event, Started):
                self._running[event.key] = event, time.monotonic()
            elif isinstance(event, Progressed):
                self._shares[event.key] = event.share
            else:
                self._running.pop(event.key, None)
                self._shares.pop(event.key, None)
                if isinstance(event, Done):
                    self._done[title] += 1
                    self._seconds[title] += event.seconds
                self._failed += isinstance(event, Failed) and event.final
                self._left[title] -= isinstance(event, Done) or event.final

    @contextmanager
    def showing(self) -> Iterator[None]:
        """Updates the bar and `status` each second, from a thread, as events may be hours apart."""
        over = threading.Event()

        def repeat() -> None:
            while not over.wait(1):
                self._show(None if self._debug else advance)  # a breakpoint needs the terminal

        with self._display.progress("Jobs", bar=not self._debug) as advance:
            self._show(advance)
            thread = threading.Thread(target=repeat, daemon=True)
            thread.start()
            try:
                yield
            finally:
                over.set()
                thread.join()
                self._running.clear()
                self._show(advance)
                write_activity(self._folder, None)

    def activity(self) -> Activity:
        with self._lock:
            now, shares = time.monotonic(), self._shares
            latest = {event.worker: (event, at) for event, at in self._running.values()}
            running = [
                RunningJob(title=title, where=where, seconds=now - at, share=shares.get(key, 0))
                for (key, title, where, _), at in latest.values()
            ]
            return Activity(time=time.time(), running=running, seconds_left=self._estimate(running))

    def _show(self, advance: Advance | None) -> None:
        write_activity(self._folder, activity := self.activity())
        if advance:
            lines, done = activity.lines(_SHOWN_JOBS), self._done.total()
            advance(done, len(self._titles), activity.seconds_left, self._failed, lines)

    def _estimate(self, running: list[RunningJob]) -> float | None:
        """Returns the seconds left. A heavy job of a new title counts as an average one."""
        usual = {job.title: job.seconds / job.share for job in running if job.share}
        usual |= {title: self._seconds[title] / count for title, count in self._done.items()}
        heavy = [seconds for title, seconds in usual.items() if title not in self._light]
        if not heavy or not running:
            return None
        for title in self._left:
            usual.setdefault(title, 0 if title in self._light else sum(heavy) / len(heavy))
        for job in running:  # a guess is soon overtaken
            if not (job.share or self._done[job.title]):
                usual[job.title] = max(usual[job.title], job.seconds)
        rests = [
            max((job.seconds / job.share if job.share else usual[job.title]) - job.seconds, 0)
            for job in running
        ]
        waiting = self._left - Counter(job.title for job in running)
        work = sum(rests) + sum(count * usual[title] for title, count in waiting.items())
        return max(work / len(running), *rests)

    def _explain(self, event: Failed, title: str) -> None:
        where = self._running[event.key][0].where
        log = log_failure(self._folder, event.key, title, where, f"{event.reason}\n{event.details}")
        told = self._reasons[title]
        if event.reason not in told and len(told) < _SHOWN_FAILURES:
            told.add(event.reason)
            again = "" if event.final else " It will be tried again."
            more = event.details if self._debug else f"  Its output and traceback: {log}"
            self._display.tell(f"A job failed on {where}.{again}\n  {event.reason}\n{more}")
