"""Which workers to start, where, and when to let them go. Knows nothing of Ray."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from gaitray.cluster.nodes import Node
from gaitray.cluster.queue import MAX_SIZE, JobQueue, Resources

IDLE_SECONDS = 30  # starting again takes a few seconds, so an idle worker waits a while
STALL_SECONDS = 60


@dataclass
class WorkerState:
    """The resources of one worker."""

    node: Node
    need: Resources
    started: bool = False
    holding: list[str] = field(default_factory=list)
    last_busy: float = field(default_factory=time.monotonic)

    @property
    def stalled(self) -> bool:
        """Someone else holds its resources. It keeps its place, and others are sought meanwhile."""
        return not self.started and time.monotonic() - self.last_busy > STALL_SECONDS

    @property
    def cpus(self) -> int:
        return 1 if self.need.gpu else min(self.need.size, self.node.cpus)

    @property
    def gpus(self) -> float:
        return self.need.size / MAX_SIZE if self.need.gpu else 0


@dataclass
class WorkerPool:
    queue: JobQueue
    max_workers: int | None = None
    max_gpus: int | None = None
    workers: dict[str, WorkerState] = field(default_factory=dict)  # by trial
    has_gpus: bool = False  # once true it stays so: a study does not drift onto processors

    def served_by(self, worker: Resources) -> list[Resources]:
        return [worker] if self.has_gpus else [worker, worker._replace(gpu=True)]

    def next_worker(self, nodes: Iterable[Node]) -> WorkerState | None:
        """A worker for a job that is ready and has no free worker."""
        taken = Counter(worker.node.id for worker in self.workers.values())
        nodes = sorted(nodes, key=lambda node: taken[node.id] / node.cpus)
        self.has_gpus |= self.max_gpus != 0 and any(node.gpus for node in nodes)
        for need in self._short_of_workers():
            for node in nodes:
                if taken[node.id] < node.cpus and self._fits(worker := WorkerState(node, need)):
                    return worker
        return None

    def is_surplus(self, worker: WorkerState) -> bool:
        """Whether a worker must make way, even though there is work for it."""
        others = [other for other in self.workers.values() if other is not worker]
        return not self._within_limits(worker, others)

    def should_leave(self, worker: WorkerState) -> bool:
        """For a worker that found nothing to do."""
        if not self.queue.open or time.monotonic() - worker.last_busy > IDLE_SECONDS:
            return True
        filled = {other.need for other in self.workers.values()}
        return any(need not in filled for need in self._short_of_workers())

    def _ready(self, need: Resources) -> int:
        return sum(len(self.queue.ready[served]) for served in self.served_by(need))

    def _short_of_workers(self) -> Iterator[Resources]:
        kinds = {Resources(need.gpu and self.has_gpus, need.size) for need in self.queue.ready}
        free = Counter(s.need for s in self.workers.values() if not s.holding and not s.stalled)
        for need in sorted(kinds, reverse=True):  # the hardest to place come first
            if self._ready(need) > free[need]:
                yield need

    def _fits(self, worker: WorkerState) -> bool:
        node, others = worker.node, list(self.workers.values())
        here = [worker, *(other for other in others if other.node.id == node.id)]
        fits = sum(s.cpus for s in here) <= node.cpus and sum(s.gpus for s in here) <= node.gpus
        return fits and self._within_limits(worker, others)

    def _within_limits(self, worker: WorkerState, others: list[WorkerState]) -> bool:
        active = [worker, *(other for other in others if not other.stalled)]
        gpus = math.inf if self.max_gpus is None else self.max_gpus
        if len(active) > (self.max_workers or math.inf) or sum(s.gpus for s in active) > gpus:
            return False
        node = worker.node
        alike = sum(s.node.id == node.id and s.need.gpu == worker.need.gpu for s in active)
        if alike == 1 or not self.has_gpus:
            return True
        # While the other kind has work, it is left cores: those that feed the GPUs, or one.
        demand = sum(len(jobs) for s, jobs in self.queue.ready.items() if s.gpu != worker.need.gpu)
        demand += sum(s.need.gpu != worker.need.gpu for s in active)
        needed = 1 if worker.need.gpu else MAX_SIZE * min(node.gpus, gpus)
        return alike <= node.cpus - min(needed, demand)
