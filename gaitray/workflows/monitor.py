"""The listener that shows a run's progress."""

from collections import Counter
from collections.abc import Sequence

from gaitray.cluster.events import Done, Event, Failed, Notice, Started
from gaitray.display import Advance, Display
from gaitray.jobs.base import Job


class Monitor:
    def __init__(self, jobs: Sequence[Job], display: Display, advance: Advance) -> None:
        self._jobs, self._display, self._advance = {job.key: job for job in jobs}, display, advance
        self._left = Counter(job.title for job in jobs)
        self._light = {job.title for job in jobs if job.is_light}
        self._done: Counter[str] = Counter()
        self._seconds: Counter[str] = Counter()
        self._running: set[str] = set()

    def __call__(self, event: Event) -> None:
        if isinstance(event, Notice):
            self._display.tell(event.text)
        elif isinstance(event, Started):
            self._running.add(event.key)
        elif isinstance(event, Done | Failed):
            title = self._jobs[event.key].title
            if isinstance(event, Done):
                self._done[title] += 1
                self._seconds[title] += event.seconds  # type: ignore[assignment]
            self._left[title] -= isinstance(event, Done) or event.final
            self._advance(self._done.total(), len(self._jobs), self._seconds_left())
            self._running.discard(event.key)

    def _seconds_left(self) -> float:
        """A heavy job of a new title counts as the average of those seen."""
        mean = {title: self._seconds[title] / count for title, count in self._done.items()}
        heavy = [seconds for title, seconds in mean.items() if title not in self._light]
        usual = sum(heavy) / max(len(heavy), 1)
        work = sum(
            left * mean.get(title, usual * (title not in self._light))
            for title, left in self._left.items()
        )
        return work / max(len(self._running), 1)
