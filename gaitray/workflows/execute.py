"""Runs jobs on an executor, with the listeners that every command needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from gaitray.cluster.events import Done, Event, Failed, Listener
from gaitray.display import Display
from gaitray.planning.plan import Plan
from gaitray.store import Store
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
    options: Options,
    display: Display,
    listeners: Sequence[Listener] = (),
) -> Tally:
    """Returns when each of these jobs is stored or has failed for good."""
    from gaitray.cluster.sweep import Hardware, sweep

    tally = Tally()

    def listen(event: Event) -> None:
        tally(event)
        for listener in listeners:
            listener(event)

    hardware = Hardware(options.address, options.workers, options.gpus)
    sweep([plan.jobs[key] for key in keys], plan.job_runner(store), hardware, display, listen)
    return tally
