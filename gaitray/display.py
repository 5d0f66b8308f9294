"""What a person sees while gaitray works. It goes to standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

LOG_SECONDS = 30  # between lines of progress, where there is no terminal to draw a bar on

Advance = Callable[..., None]


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


class Display:
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._told: set[str] = set()

    def tell(self, text: str) -> None:
        """Says each thing once."""
        if text not in self._told:
            self._told.add(text)
            self._console.print(text, emoji=False)

    @contextmanager
    def progress(self, what: str) -> Iterator[Advance]:
        """Gives a function of the count done, the total, and optionally the seconds left."""
        columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.description}")
        bar = Progress(what, *columns, console=self._console, disable=not self._console.is_terminal)
        task, next_line = bar.add_task("", total=None), 0.0

        def advance(done: int, total: int, seconds_left: float | None = None) -> None:
            nonlocal next_line
            left = f"about {duration(seconds_left)} left" if seconds_left and done < total else ""
            bar.update(task, completed=done, total=total, description=left)
            if bar.disable and (done == total or time.monotonic() > next_line):
                next_line = time.monotonic() + LOG_SECONDS
                self.tell(f"{what}: {done:,} of {total:,} done{', ' + left if left else ''}")

        with bar:
            yield advance
