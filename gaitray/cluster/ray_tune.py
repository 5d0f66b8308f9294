"""The executor that runs jobs on Ray Tune.

A trial is a worker and each of its steps is a bundle of jobs, handed over once their inputs are
stored. So a worker loads its libraries and data once, and Tune's cost for each job stays flat.
"""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import ray
from ray import cloudpickle, tune
from ray.tune.progress_reporter import TrialProgressCallback
from ray.tune.search import Searcher

from gaitray.cluster.events import Listener, Notice
from gaitray.cluster.health import Health
from gaitray.cluster.heartbeat import FROZEN_SECONDS
from gaitray.cluster.nodes import Nodes, alive_nodes, has_autoscaler, marked
from gaitray.cluster.pool import WorkerPool
from gaitray.cluster.queue import JobQueue
from gaitray.cluster.scheduler import JobScheduler
from gaitray.cluster.session import environment, is_private, session
from gaitray.cluster.trials import Trials
from gaitray.cluster.worker import Worker
from gaitray.errors import InputError
from gaitray.jobs.base import Job
from gaitray.jobs.runner import JobRunner
from gaitray.store.filesystems import aws_variables

START_SECONDS = 60  # the run then starts without the nodes that have yet to answer their check
_TUNE = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # or Ctrl-C looks like success
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # the store is the record
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",
    "TUNE_FORCE_TRIAL_CLEANUP_S": "10",  # a frozen worker cannot stop when asked
    "RAY_AIR_NEW_OUTPUT": "0",
}


@dataclass(frozen=True)
class TuneExecutor:
    """Runs jobs on the cluster at `address` or RAY_ADDRESS, or else on a private Ray here."""

    address: str | None = None
    workers: int | None = None
    gpus: int | None = None
    frozen_seconds: int = FROZEN_SECONDS

    def __call__(self, jobs: Sequence[Job], runner: JobRunner, listen: Listener) -> None:
        if runner.user_code:
            cloudpickle.register_pickle_by_value(sys.modules[runner.user_code.name])
        private = is_private(self.address)
        with session(self.address, self.workers) as scratch, ExitStack() as stack:
            if private:  # it has the driver's code and disk
                nodes = Nodes(None)
                nodes.passed.update(node.id for node in alive_nodes())
            else:
                nodes = Nodes(stack.enter_context(marked(runner.store)))
            nodes.check_all(START_SECONDS)
            is_elastic = has_autoscaler() or not nodes.alive
            self._require_fit(nodes, is_elastic)
            queue, health = JobQueue(jobs, listen), Health(nodes.alive, lambda t: listen(Notice(t)))
            limits = self.workers, self.gpus, not private, nodes.refused
            pool = WorkerPool(queue, nodes.alive, health, *limits)
            patience = 5 if private else 1800 if is_elastic else 600
            trials = Trials(pool, ray.put((runner, aws_variables())))
            scheduler = JobScheduler(pool, nodes, trials, patience, self.frozen_seconds)
            stack.enter_context(environment(_TUNE))
            tune.run(
                Worker,
                search_alg=_Searcher(scheduler.suggest),
                scheduler=trials,
                num_samples=-1,
                storage_path=str(scratch),
                trial_dirname_creator=lambda trial: trial.trial_id,
                raise_on_failed_trial=False,
                verbose=0,
                callbacks=[_Silence()],
            )

    def _require_fit(self, nodes: Nodes, is_elastic: bool) -> None:
        if nodes.problems:
            raise InputError("\n".join(nodes.problems.values()))
        found = sum(node.gpus for node in nodes.alive.values())
        if self.gpus and found < self.gpus and not is_elastic:
            names = ", ".join(node.name for node in nodes.alive.values())
            raise InputError(
                f"--gpus {self.gpus} asks for more GPUs than the {found} on {names}: "
                "lower it, or leave it out to use what there is."
            )


class _Silence(TrialProgressCallback):
    def on_trial_complete(self, *_: Any, **__: Any) -> None:
        """Tune would print a line for each request that is withdrawn."""


class _Searcher(Searcher):
    def __init__(self, suggest: Callable[[str], Any]) -> None:
        super().__init__()
        self.suggest = suggest

    def on_trial_complete(self, *_: Any, **__: Any) -> None:
        """The scheduler hears of this too, and acts on it."""

    def save(self, checkpoint_path: str) -> None:
        """A run resumes from the store, never from Tune's checkpoint."""
