"""What syncing needs of a tracker, be it a database or a server."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from gaitray.tracking.client import patiently
from gaitray.tracking.run import Change, Logged

# A run's id, or nothing for a new run, and how it must change from what it then holds.
Edit = tuple[str, Callable[[Logged], Change]]


class Backend(ABC):
    """The runs that one output folder has in one experiment. It never deletes any."""

    rewritable: ClassVar[bool]  # whether it can change or remove params, metrics and start times

    def __init__(self, client: Any, name: str, owner: str, artifacts: str | None) -> None:
        """Opens the experiment `name`. If it is new, it keeps its files in `artifacts`."""
        self.client, self.owner = client, owner
        self.experiment = patiently(self._open, name, artifacts)
        self.experiment_id: str = self.experiment.experiment_id

    @abstractmethod
    def listed(self) -> Iterator[Logged]:
        """Yields every run, even the deleted. Their metrics may be left out."""

    @abstractmethod
    def apply(self, edits: list[Edit]) -> list[str]:
        """Makes these edits, restores the runs if they were deleted, and returns their ids."""

    def _open(self, name: str, artifacts: str | None) -> Any:
        found = self.client.get_experiment_by_name(name)
        if found is None:
            return self.client.get_experiment(self.client.create_experiment(name, artifacts))
        if found.lifecycle_stage != "active":  # a deleted experiment still blocks its name
            self.client.restore_experiment(found.experiment_id)
        return found
