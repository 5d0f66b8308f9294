"""The interface of an executor, and the one that runs jobs in this process."""

from collections.abc import Callable, Sequence

from gaitray.cluster.attempt import attempt_job
from gaitray.cluster.events import Listener, Progressed, Started
from gaitray.cluster.queue import JobQueue
from gaitray.jobs.base import Job
from gaitray.jobs.runner import JobRunner

# Returns when each job is stored or has failed for good. Jobs are listed after those they need.
Executor = Callable[[Sequence[Job], JobRunner, Listener], None]


def run_in_process(jobs: Sequence[Job], runner: JobRunner, listen: Listener) -> None:
    """Runs the jobs one by one, with one attempt each, on the runner's device if they use a GPU."""
    queue = JobQueue(jobs, listen, attempts=1)
    key, gpu = "", runner.device
    runner.on_progress = lambda share: listen(Progressed(key, share))
    for job in jobs:
        if (key := job.key) in queue.open:
            listen(Started(key, job.title, "this process"))
            runner.device = gpu if job.uses_gpu else "cpu"
            queue.record(attempt_job(runner, job))
