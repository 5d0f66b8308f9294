"""Runs jobs on an executor, with the listeners that every command needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from gaitray.cluster.events import Done, Event, Failed, Listener
from gaitray.cluster.executor import Executor, run_in_process
from gaitray.cluster.gpu import check_gpu
from gaitray.display import Display
from gaitray.errors import InputError
from gaitray.jobs.base import Job
from gaitray.jobs.process import prepare_process
from gaitray.planning.plan import Plan
from gaitray.results.folder import OutputFolder
from gaitray.store import Store
from gaitray.workflows.monitor import Monitor
from gaitray.workflows.options import Options


@dataclass
class Tally:
    """The jobs that are stored, and why the others failed."""

    done: set[str] = field(default_factory=set)
    failures: dict[str, str] = field(default_factory=dict)

    def __call__(self, event: Event) -> None:
        if isinstance(event, Done):
            self.done.add(event.key)
        elif isinstance(event, Failed) and event.final:
            self.failures[event.key] = event.reason


def execute(
    plan: Plan,
    keys: Iterable[str],
    store: Store,
    folder: OutputFolder,
    options: Options,
    display: Display,
    listeners: Sequence[Listener] = (),
) -> Tally:
    """Returns when each of these jobs is stored or has failed for good."""
    jobs, tally = [plan.jobs[key] for key in keys], Tally()
    monitor = Monitor(jobs, folder.path, display, options.debug)
    everyone: list[Listener] = [tally, monitor, *listeners]

    def listen(event: Event) -> None:
        for listener in everyone:
            listener(event)

    runner = plan.job_runner(store)
    executor: Executor = run_in_process
    if options.debug or options.in_process:
        prepare_process()  # as a worker is, so that the results are the same
        runner.device = _own_device(jobs, options)
    else:
        from gaitray.cluster.ray_tune import TuneExecutor

        executor = TuneExecutor(options.address, options.workers, options.gpus)
    with monitor.showing():
        executor(jobs, runner, listen)
    return tally


def _own_device(jobs: Sequence[Job], options: Options) -> str:
    if options.gpus == 0 or not any(job.uses_gpu for job in jobs):
        return "cpu"
    check = check_gpu()
    if check.reason and options.gpus:
        raise InputError(f"--gpus {options.gpus}: no GPU can be used here ({check.reason}).")
    return "cpu" if check.reason else "cuda"
