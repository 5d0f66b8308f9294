"""Which workers to start, where, and when to let them go. Knows nothing of Ray."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from gaitray.cluster.backlog import MAX_ROOM, Backlog, Shape
from gaitray.cluster.nodes import Node

IDLE_SECONDS = 30  # starting again takes a few seconds, so an idle worker waits a while
STALL_SECONDS = 60


@dataclass
class Seat:
    """The resources of one worker."""

    node: Node
    shape: Shape
    started: bool = False
    holding: list[str] = field(default_factory=list)
    last_busy: float = field(default_factory=time.monotonic)

    @property
    def stalled(self) -> bool:
        """Someone else holds its resources. It keeps its place, and others are sought meanwhile."""
        return not self.started and time.monotonic() - self.last_busy > STALL_SECONDS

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
        taken = Counter(seat.node.id for seat in self.seats.values())
        nodes = sorted(nodes, key=lambda node: taken[node.id] / node.cpus)
        self.has_gpus |= self.most_gpus != 0 and any(node.gpus for node in nodes)
        for shape in self._understaffed():
            for node in nodes:
                if taken[node.id] < node.cpus and self._fits(seat := Seat(node, shape)):
                    return seat
        return None

    def is_surplus(self, seat: Seat) -> bool:
        """Whether a worker must make way, even though there is work for it."""
        return not self._within_limits(seat, [s for s in self.seats.values() if s is not seat])

    def should_leave(self, seat: Seat) -> bool:
        """For a worker that found nothing to do."""
        if not self.backlog.open or time.monotonic() - seat.last_busy > IDLE_SECONDS:
            return True
        staffed = {other.shape for other in self.seats.values()}
        return any(shape not in staffed for shape in self._understaffed())

    def _ready(self, shape: Shape) -> int:
        return sum(len(self.backlog.ready[served]) for served in self.served_by(shape))

    def _understaffed(self) -> Iterator[Shape]:
        shapes = {Shape(shape.gpu and self.has_gpus, shape.room) for shape in self.backlog.ready}
        free = Counter(s.shape for s in self.seats.values() if not s.holding and not s.stalled)
        for shape in sorted(shapes, reverse=True):  # the hardest to place come first
            if self._ready(shape) > free[shape]:
                yield shape

    def _fits(self, seat: Seat) -> bool:
        node, others = seat.node, list(self.seats.values())
        here = [seat, *(other for other in others if other.node.id == node.id)]
        room = sum(s.cpus for s in here) <= node.cpus and sum(s.gpus for s in here) <= node.gpus
        return room and self._within_limits(seat, others)

    def _within_limits(self, seat: Seat, others: list[Seat]) -> bool:
        active = [seat, *(other for other in others if not other.stalled)]
        gpus = math.inf if self.most_gpus is None else self.most_gpus
        if len(active) > (self.most_workers or math.inf) or sum(s.gpus for s in active) > gpus:
            return False
        node = seat.node
        alike = sum(s.node.id == node.id and s.shape.gpu == seat.shape.gpu for s in active)
        if alike == 1 or not self.has_gpus:
            return True
        # While the other kind has work, it is left cores: those that feed the GPUs, or one.
        demand = sum(len(jobs) for s, jobs in self.backlog.ready.items() if s.gpu != seat.shape.gpu)
        demand += sum(s.shape.gpu != seat.shape.gpu for s in active)
        needed = 1 if seat.shape.gpu else MAX_ROOM * min(node.gpus, gpus)
        return alike <= node.cpus - min(needed, demand)
