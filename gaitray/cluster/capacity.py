"""What a worker holds, and a count of what would be left if a set of workers ran."""

import math
import time
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from gaitray.cluster.health import Device
from gaitray.cluster.nodes import Node
from gaitray.cluster.queue import Resources

STALL_SECONDS = 60


@dataclass(eq=False)
class WorkerState:
    """What the driver knows of a worker, from the moment that it asks Ray for one."""

    need: Resources  # of the largest job that it takes
    cpus: int
    gpus: float
    avoid: frozenset[str] = frozenset()  # nodes
    device: Device | None = None  # known once it has started
    jobs: list[str] = field(default_factory=list)
    requested: float = field(default_factory=lambda: time.monotonic())
    last_needed: float = field(default_factory=lambda: time.monotonic())
    fits: bool = False  # on the present nodes; if not, it is demand for an autoscaler
    leaving: bool = False  # when its jobs are done

    @property
    def stalled(self) -> bool:
        """Whether it should have started by now. Other work may hold its resources."""
        return not self.device and time.monotonic() - self.requested > STALL_SECONDS


class Capacity:
    """Ray places the workers. This foresees only how many fit, and which are in others' way."""

    def __init__(
        self,
        nodes: Mapping[str, Node],
        started: Collection[WorkerState],
        max_workers: int | None,
        max_gpus: int | None,
    ) -> None:
        self.workers = max_workers or math.inf
        self.gpus = math.inf if max_gpus is None else max_gpus
        self.cpus = {node.id: node.cpus for node in nodes.values()}
        self._unused = dict(self.cpus)  # even by workers that are not yet counted
        held: dict[str, Counter[str]] = {node: Counter() for node in nodes}
        for worker in started:
            if worker.device:
                self._unused[worker.device.node] -= worker.cpus
                held[worker.device.node][worker.device.card] += bool(worker.gpus)
        self.cards: dict[str, dict[str, float]] = {}  # by node, with the least used first
        for node in nodes.values():
            used = [card for card, count in reversed(held[node.id].most_common()) if count]
            unused = [f"unused {number}" for number in range(node.gpus - len(used))]
            self.cards[node.id] = dict.fromkeys(unused + used, 1.0)

    def allows(self, worker: WorkerState) -> bool:
        """Whether the user's limits leave room for it."""
        return self.workers >= 1 and self.gpus >= worker.gpus

    def charge(self, worker: WorkerState) -> None:
        self.workers, self.gpus = self.workers - 1, self.gpus - worker.gpus

    def take(self, worker: WorkerState, kept: Mapping[str, int] | None = None) -> bool:
        """Counts the worker if a node has room for it, besides the cores `kept` on each."""
        if worker.device:
            places = [worker.device]
        else:
            nodes = sorted(self.cpus.keys() - worker.avoid, key=lambda n: (-self._unused[n], n))
            places = [Device(n, c) for n in nodes for c in (self.cards[n] if worker.gpus else [""])]
        for node, card in places:
            if self.cpus[node] - (kept or {}).get(node, 0) >= worker.cpus and (
                not worker.gpus or self.cards[node][card] >= worker.gpus
            ):
                self.cpus[node] -= worker.cpus
                self._unused[node] -= 0 if worker.device else worker.cpus
                if worker.gpus:
                    self.cards[node][card] -= worker.gpus
                return True
        return False
