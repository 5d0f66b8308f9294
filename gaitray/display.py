"""What a person sees while gaitray works. It goes to standard error."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.text import Text

LOG_SECONDS = 30  # between lines of progress, where there is no terminal to draw a bar on

Advance = Callable[..., None]


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    if seconds < 300:  # whole minutes would be up to a quarter out
        return f"{seconds / 60:.1f} min"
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
    def progress(self, what: str, bar: bool = True) -> Iterator[Advance]:
        """Gives a function that shows progress: as a bar on a terminal, or else in lines."""
        columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.description}")
        counter = Progress(what, *columns, console=self._console)
        live = Live(counter, console=self._console) if bar and self._console.is_terminal else None
        task, next_line = counter.add_task("", total=None), 0.0

        def advance(
            done: int,
            total: int,
            seconds_left: float | None = None,
            failed: int = 0,
            running: Sequence[str] = (),
        ) -> None:
            nonlocal next_line
            is_over = done + failed == total
            notes = [f"{failed:,} failed"] * (failed > 0)
            if seconds_left and not is_over:
                notes.append(f"about {duration(seconds_left)} left")
            if live:
                counter.update(task, completed=done, total=total, description=", ".join(notes))
                live.update(Group(counter, *map(Text, running)))
            elif is_over or time.monotonic() > next_line:
                next_line = time.monotonic() + LOG_SECONDS
                count = ", ".join([f"{what}: {done:,} of {total:,} done", *notes])
                self.tell("\n".join([count, *running]))

        with live or nullcontext():
            yield advance
