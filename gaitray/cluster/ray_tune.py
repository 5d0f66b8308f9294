"""The executor that runs jobs on Ray Tune.

A trial is a worker and each of its steps is a bundle of jobs, handed over once their inputs are
stored. So a worker loads its libraries and data once, and Tune's cost for each job stays flat.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray import cloudpickle, tune
from ray.tune.search import Searcher

from gaitray.cluster.events import Listener, Notice
from gaitray.cluster.nodes import watching
from gaitray.cluster.pool import WorkerPool
from gaitray.cluster.queue import JobQueue
from gaitray.cluster.scheduler import JobScheduler
from gaitray.cluster.session import environment, session
from gaitray.cluster.worker import Worker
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
class TuneExecutor:
    """Runs jobs on the cluster at `address`, or else on a Ray of its own on this machine."""

    address: str | None = None
    workers: int | None = None
    gpus: int | None = None

    def __call__(self, jobs: Sequence[Job], runner: JobRunner, listen: Listener) -> None:
        if runner.user_code:
            cloudpickle.register_pickle_by_value(sys.modules[runner.user_code.name])
        is_embedded = not self.address and not ray.is_initialized()
        with (
            session(self.address, self.workers) as scratch,
            watching(Path(runner.store.location), lambda text: listen(Notice(text))) as nodes,
            environment(_TUNE),
        ):
            nodes.preflight(self.gpus, is_embedded)
            pool = WorkerPool(JobQueue(jobs, listen), self.workers, self.gpus)
            scheduler = JobScheduler(pool, nodes, ray.put(runner))
            tune.run(
                Worker,
                search_alg=_Searcher(scheduler.suggest),
                scheduler=scheduler,
                num_samples=-1,
                storage_path=str(scratch),
                trial_dirname_creator=lambda trial: trial.trial_id,
                raise_on_failed_trial=False,
                verbose=0,
            )
        if scheduler.halted:
            raise scheduler.halted


class _Searcher(Searcher):
    def __init__(self, suggest: Callable[[str], Any]) -> None:
        super().__init__()
        self.suggest = suggest

    def on_trial_complete(self, *_: Any, **__: Any) -> None:
        """The scheduler hears of this too, and acts on it."""

    def save(self, checkpoint_path: str) -> None:
        """A run resumes from the store, never from Tune's checkpoint."""
