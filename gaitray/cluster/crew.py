"""Which workers to start, where, and when to let them go. Knows nothing of Ray."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from gaitray.cluster.backlog import MAX_ROOM, Backlog, Shape
from gaitray.cluster.nodes import Node

IDLE_SECONDS = 30  # starting again takes a few seconds, so an idle worker waits a while


@dataclass
class Seat:
    """The resources of one worker."""

    node: Node
    shape: Shape
    started: bool = False
    holding: list[str] = field(default_factory=list)
    last_busy: float = 0.0

    @property
    def cpus(self) -> int:
        return 1 if self.shape.gpu else min(self.shape.room, self.node.cpus)

    @property
    def gpus(self) -> float:
        return self.shape.room / MAX_ROOM if self.shape.gpu else 0


@dataclass
class Crew:
    backlog: Backlog
    most_workers: int | None = None
    most_gpus: int | None = None
    seats: dict[str, Seat] = field(default_factory=dict)  # by trial
    has_gpus: bool = False  # once true it stays so: a study does not drift onto processors

    def served_by(self, seat: Shape) -> list[Shape]:
        return [seat] if self.has_gpus else [seat, seat._replace(gpu=True)]

    def vacancy(self, nodes: Iterable[Node]) -> Seat | None:
        """A seat for a job that is ready and has no free worker."""
        nodes = list(nodes)
        self.has_gpus |= self.most_gpus != 0 and any(node.gpus for node in nodes)
        if len(self.seats) == self.most_workers:
            return None
        for shape in self._understaffed():
            for node in nodes:
                if self._fits(seat := Seat(node, shape)):
                    return seat
        return None

    def should_leave(self, seat: Seat) -> bool:
        """For a worker that found nothing to do."""
        if not self.backlog.open or time.monotonic() - seat.last_busy > IDLE_SECONDS:
            return True
        staffed = {other.shape for other in self.seats.values()}
        return any(shape not in staffed for shape in self._understaffed())

    def _understaffed(self) -> Iterator[Shape]:
        shapes = {Shape(shape.gpu and self.has_gpus, shape.room) for shape in self.backlog.ready}
        for shape in sorted(shapes, reverse=True):  # the hardest to place come first
            ready = sum(len(self.backlog.ready[served]) for served in self.served_by(shape))
            if ready > sum(s.shape == shape and not s.holding for s in self.seats.values()):
                yield shape

    def _fits(self, seat: Seat) -> bool:
        node = seat.node
        here = [seat, *(other for other in self.seats.values() if other.node.id == node.id)]
        if sum(s.cpus for s in here) > node.cpus or sum(s.gpus for s in here) > node.gpus:
            return False
        in_use = sum(other.gpus for other in self.seats.values())
        if self.most_gpus is not None and in_use + seat.gpus > self.most_gpus:
            return False
        alike = sum(s.shape.gpu == seat.shape.gpu for s in here)
        if alike == 1 or not self.has_gpus:
            return True
        # Each kind leaves cores to the other: enough to feed the GPUs, and one beside them.
        feeding = min(MAX_ROOM * node.gpus, node.cpus - 1)
        if seat.shape.gpu:
            return alike <= feeding or self.backlog.open_on_gpu == len(self.backlog.open)
        return alike <= node.cpus - feeding or not self.backlog.open_on_gpu
