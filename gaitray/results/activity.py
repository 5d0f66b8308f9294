"""`activity.json`: what a run is doing at this moment. It exists only while jobs run."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from gaitray.display import duration
from gaitray.files import PRIVATE, write_text

STALE_SECONDS = 20  # the run that wrote an older file has been killed
_FILE = f"{PRIVATE}/activity.json"


class RunningJob(BaseModel):
    title: str
    where: str
    seconds: float
    share: float  # of its training; 0 if it reports no steps

    def __str__(self) -> str:
        share = f", {self.share:.0%} trained" if self.share else ""
        return f"{self.title} on {self.where} for {duration(self.seconds)}{share}"


class Activity(BaseModel):
    format: Literal[1] = 1
    time: float
    running: list[RunningJob]  # the longest first
    seconds_left: float | None

    def lines(self, most: int) -> list[str]:
        lines = [f"  {job}" for job in self.running[:most]]
        return lines + [f"  and {len(self.running) - most} more"] * (len(self.running) > most)

    def __str__(self) -> str:
        left = f", about {duration(self.seconds_left)} left" if self.seconds_left else ""
        jobs = "1 job" if len(self.running) == 1 else f"{len(self.running):,} jobs"
        return "\n".join([f"Running now: {jobs}{left}", *self.lines(40)])


def write_activity(folder: Path, activity: Activity | None) -> None:
    with suppress(OSError):  # a full disk is reported where it matters
        if activity:
            write_text(folder / _FILE, activity.model_dump_json())
        else:
            (folder / _FILE).unlink()


def read_activity(folder: Path) -> Activity | None:
    """Returns what the run in this output folder is doing, if there is one."""
    with suppress(OSError, ValidationError):
        activity = Activity.model_validate_json((folder / _FILE).read_bytes())
        if time.time() - activity.time < STALE_SECONDS:
            return activity
    return None
