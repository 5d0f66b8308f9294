"""Runs a backlog on Ray Tune.

A trial is a worker and each of its steps is a bundle of jobs, handed over once their inputs are
stored. So a worker loads its libraries and data once, and Tune's cost for each job stays flat.
"""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray import cloudpickle, tune
from ray.tune.search import Searcher

from gaitray.cluster.backlog import Backlog
from gaitray.cluster.crew import Crew
from gaitray.cluster.dispatcher import Dispatcher
from gaitray.cluster.events import Listener
from gaitray.cluster.nodes import watching
from gaitray.cluster.session import session
from gaitray.cluster.worker import Worker
from gaitray.display import Advance, Display
from gaitray.jobs.base import Job
from gaitray.jobs.runner import JobRunner

_TUNE = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # or Ctrl-C looks like success
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # the store is the record
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",
    "RAY_AIR_NEW_OUTPUT": "0",
}


@dataclass(frozen=True)
class Hardware:
    address: str | None = None
    workers: int | None = None
    gpus: int | None = None


def sweep(
    jobs: Sequence[Job],
    runner: JobRunner,
    hardware: Hardware,
    display: Display,
    listen: Listener = lambda event: None,
) -> None:
    """Returns when each job is stored or has failed for good."""
    if runner.user_code:
        cloudpickle.register_pickle_by_value(sys.modules[runner.user_code.name])
    is_embedded = not hardware.address and not ray.is_initialized()
    with (
        session(hardware.address, hardware.workers) as scratch,
        watching(Path(runner.store.location), display.tell) as nodes,
        patch.dict(os.environ, _TUNE),
    ):
        nodes.preflight(hardware.gpus, is_embedded)
        crew = Crew(Backlog(jobs, listen), hardware.workers, hardware.gpus)
        with display.progress("Jobs") as advance:
            watch = partial(_watch, crew, len(jobs), advance)
            dispatcher = Dispatcher(crew, nodes, ray.put(runner), display.tell, watch)
            _run_tune(dispatcher, scratch)
    if dispatcher.halted:
        raise dispatcher.halted


def _watch(crew: Crew, total: int, advance: Advance) -> None:
    backlog = crew.backlog
    seconds, workers = backlog.seconds_left(), sum(seat.started for seat in crew.seats.values())
    advance(total - len(backlog.open), total, seconds and seconds / max(workers, 1))


def _run_tune(dispatcher: Dispatcher, scratch: Path) -> None:
    tune.run(
        Worker,
        name="sweep",
        search_alg=_Hirer(dispatcher.hire),
        scheduler=dispatcher,
        num_samples=-1,
        storage_path=str(scratch),
        trial_dirname_creator=lambda trial: trial.trial_id,
        raise_on_failed_trial=False,
        verbose=0,
    )


class _Hirer(Searcher):
    def __init__(self, hire: Callable[[str], Any]) -> None:
        super().__init__()
        self.suggest = hire

    def on_trial_complete(self, *_: Any, **__: Any) -> None:
        """The scheduler hears of this too, and acts on it."""

    def save(self, checkpoint_path: str) -> None:
        """A run resumes from the store, never from Tune's checkpoint."""
