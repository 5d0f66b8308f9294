"""Runs jobs on an executor, with the listeners that every command needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from gaitray.cluster.events import Done, Event, Failed, Listener
from gaitray.cluster.executor import Executor, run_in_process
from gaitray.display import Display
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
    with display.progress("Jobs") as advance:
        everyone: list[Listener] = [tally, Monitor(jobs, display, advance), *listeners]

        def listen(event: Event) -> None:
            for listener in everyone:
                listener(event)

        _executor(options)(jobs, plan.job_runner(store), listen)
    return tally


def _executor(options: Options) -> Executor:
    if options.debug:
        prepare_process()
        return run_in_process
    from gaitray.cluster.ray_tune import TuneExecutor

    return TuneExecutor(options.address, options.workers, options.gpus)
