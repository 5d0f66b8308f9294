"""How many workers to ask for, and when to let them go. Knows nothing of Ray."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from gaitray.cluster.capacity import Capacity, WorkerState
from gaitray.cluster.health import Health
from gaitray.cluster.nodes import Node
from gaitray.cluster.queue import MAX_SIZE, JobQueue, Resources

IDLE_SECONDS = 30  # starting again takes a few seconds, so an idle worker waits a while
LINGER_SECONDS = 5
MIN_DEMAND = 16  # workers asked for beyond the present nodes; on a larger cluster, as many again
_SIZES = (MAX_SIZE, 2, 1)


@dataclass
class WorkerPool:
    queue: JobQueue
    nodes: Mapping[str, Node]
    health: Health
    max_workers: int | None = None
    max_gpus: int | None = None
    can_grow: bool = False  # whether nodes may join
    refused: set[str] = field(default_factory=set)  # nodes
    workers: list[WorkerState] = field(default_factory=list)  # the oldest first
    has_gpus: bool = False  # once true it stays so: a study does not drift onto processors
    lacks_cpu_worker: bool = False
    next_rebalance: float = 0.0  # when it is due

    def rebalance(self) -> list[WorkerState]:
        """Adds and returns the workers that ready jobs lack, and marks those that should leave.

        The hardest to place come first, so that smaller workers make way for them.
        """
        self.next_rebalance, known = time.monotonic() + 0.2, len(self.workers)
        present = any(node.gpus for node in self.nodes.values())
        self.has_gpus |= present if self.max_gpus is None else self.max_gpus > 0
        started = [worker for worker in self.workers if worker.device]
        free = Capacity(self.nodes, started, self.max_workers, self.max_gpus)
        for worker in self.workers:
            worker.fits, worker.leaving = False, self._is_unfit(worker)
            if self.is_blocker(worker):
                free.take(worker)
        lacking: dict[Resources, int] = {}
        for gpu in (True, False):
            spare = 0  # free workers, which smaller jobs can use too
            for need in (Resources(gpu, size) for size in _SIZES):
                short = self._provide(need, self._ready(need) - spare, free)
                lacking[need], spare = max(short, 0), max(-short, 0)
        self.lacks_cpu_worker = not any(w.fits and not w.need.gpu for w in self.workers)
        self._split_cards(lacking, free)
        self._show_demand(lacking, free)
        self._release_idle()
        return self.workers[known:]

    def needs_served(self, worker: WorkerState) -> list[Resources]:
        kinds = [worker.need.gpu] if self.has_gpus else [False, True]
        needs = [Resources(gpu, s) for gpu in kinds for s in _SIZES if s <= worker.need.size]
        # Where networks hold every core, it is quicker to help out than to make way and come back.
        helps = self.lacks_cpu_worker and worker.need.gpu and self.queue.open_by_gpu[True]
        if helps and not any(self.queue.ready[need] for need in needs):
            needs.append(Resources(False))
        return needs

    def is_blocker(self, worker: WorkerState) -> bool:
        """Whether it holds a bad card and does no work, so that Ray grants the card to no other."""
        wanted = worker.gpus == 1 and self.queue.open_by_gpu[True] > 0
        return wanted and worker.device in self.health.excluded

    def _provide(self, need: Resources, short: int, free: Capacity) -> int:
        """Counts and adds workers of one size. Returns how many jobs still lack one."""
        alike = [
            w for w in self.workers if w.need == need and not (w.leaving or self.is_blocker(w))
        ]
        for worker in sorted(alike, key=lambda worker: (not worker.device, not worker.jobs)):
            if not self._admit(worker, free):
                worker.leaving = bool(worker.device)
            elif not worker.jobs and not worker.stalled:
                if short > 0 and not worker.device:
                    worker.last_needed = time.monotonic()
                short -= 1
        while short > 0:
            worker = self._new(need, self._fair_size(short, free) if need.gpu else 1)
            fits = self._admit(worker, free)
            if not fits and need.gpu and self._is_cuda_absent():  # then cores are the only limit
                worker = WorkerState(need, self._cpus(need), 0, self._avoided(gpu=False))
                fits = self._admit(worker, free)
            if not fits:
                break
            self.workers.append(worker)
            short -= 1
        return short

    def _admit(self, worker: WorkerState, free: Capacity) -> bool:
        kept = self._kept_cores() if worker.need.gpu and not worker.device else None
        worker.fits = free.allows(worker) and free.take(worker, kept)
        if worker.fits:
            free.charge(worker)
        return worker.fits

    def _kept_cores(self) -> dict[str, int]:
        """Other models keep a core beside the GPUs, if that leaves each card one."""
        wanted = self.queue.open_by_gpu[False] > 0
        return {n.id: int(wanted and n.cpus > n.gpus > 0) for n in self.nodes.values()}

    def _fair_size(self, jobs: int, free: Capacity) -> int:
        """Ray fills one card before the next, so jobs spread only if they ask for larger shares."""
        nodes, kept = free.cards.keys() - self._avoided(gpu=True), self._kept_cores()
        cores = sum(free.cpus[node] - kept[node] for node in nodes if free.cards[node])
        cards = min(sum(sum(free.cards[node].values()) for node in nodes), free.gpus)
        return _share(cards, min(jobs, cores, free.workers))

    def _new(self, need: Resources, size: int = 1) -> WorkerState:
        if not need.gpu:
            return WorkerState(need, self._cpus(need), 0, self._avoided(gpu=False))
        size = MAX_SIZE if self._needs_whole_cards() else max(size, need.size)
        return WorkerState(Resources(True, size), 1, size / MAX_SIZE, self._avoided(gpu=True))

    def _cpus(self, need: Resources) -> int:
        usable = self.nodes.keys() - self._avoided(gpu=False)
        return min(need.size, max((self.nodes[node].cpus for node in usable), default=1))

    def _split_cards(self, lacking: Mapping[Resources, int], free: Capacity) -> None:
        """Replaces workers that hold more of a card than jobs need, while other jobs wait."""
        sizes = [size for size in _SIZES if self._ready(Resources(True, size))]
        waiting = any(count for need, count in lacking.items() if need.gpu)
        if not waiting or free.workers < 1 or self._needs_whole_cards():
            return
        kept = self._kept_cores()
        for worker in self.workers:
            if worker.device and worker.gpus > sizes[0] / MAX_SIZE and not self.is_blocker(worker):
                worker.leaving |= free.cpus[worker.device.node] > kept[worker.device.node]

    def _show_demand(self, lacking: Mapping[Resources, int], free: Capacity) -> None:
        """Keeps requests pending beyond the present nodes, for an autoscaler to answer."""
        fitting = [worker for worker in self.workers if worker.fits]
        # They would take the resources that are being freed for a larger worker.
        largest = max((w.need for w in fitting if not w.device), default=Resources(False, 0))
        most = max(MIN_DEMAND, len(fitting)) if self.can_grow else 0
        pending = [w for w in self.workers if not (w.fits or w.device or w.leaving)]
        now = time.monotonic()
        for need, count in lacking.items():
            for left in range(count, max(count - most, 0), -1):
                worker = self._new(need, _share(free.gpus, left) if self.max_gpus else 1)
                if worker.need < largest or not free.allows(worker):
                    break
                free.charge(worker)
                if old := next((w for w in pending if w.need == worker.need), None):
                    pending.remove(old)
                    old.requested = old.last_needed = now
                else:
                    self.workers.append(worker)
        for worker in pending:  # demand comes in bursts, so it is not withdrawn at once
            recent = now - worker.last_needed < LINGER_SECONDS
            worker.leaving = not (recent and worker.need >= largest and free.allows(worker))
            if not worker.leaving:
                free.charge(worker)

    def _release_idle(self) -> None:
        """Lets idle workers go after a while, or at once if other jobs have no worker at all."""
        served = {n for w in self.workers if w.fits and not w.leaving for n in self.needs_served(w)}
        starved = any(jobs and need not in served for need, jobs in self.queue.ready.items())
        for worker in self.workers:
            useful = any(self.queue.ready[need] for need in self.needs_served(worker))
            if worker.fits and not worker.jobs and not useful:
                worker.leaving |= starved or time.monotonic() - worker.last_needed > IDLE_SECONDS

    def _ready(self, need: Resources) -> int:
        kinds = [need.gpu] if self.has_gpus else [] if need.gpu else [False, True]
        return sum(len(self.queue.ready[need._replace(gpu=gpu)]) for gpu in kinds)

    def _is_unfit(self, worker: WorkerState) -> bool:
        avoided = self._avoided(gpu=bool(worker.gpus))
        if self.is_blocker(worker):
            return False
        if 0 < worker.gpus < 1 and self.health.exclusive:
            return True
        if worker.need.gpu and not worker.gpus and not self._is_cuda_absent():
            return True
        if worker.device:
            return worker.device in self.health.excluded or worker.device.node in avoided
        return worker.avoid != avoided or (0 < worker.gpus < 1 and self._needs_whole_cards())

    def _avoided(self, gpu: bool) -> frozenset[str]:
        if gpu:
            unusable = set() if self._is_cuda_absent() else self.health.without_cuda
        else:
            unusable = {device.node for device in self.health.excluded if not device.card}
        return frozenset(self.refused | unusable)

    def _is_cuda_absent(self) -> bool:
        """Whether PyTorch can use no GPU anywhere, so that networks must run on processors."""
        health = self.health
        known = all(n.id in health.without_cuda for n in self.nodes.values() if n.gpus)
        return known and bool(health.without_cuda) and not health.gpu_has_worked

    def _needs_whole_cards(self) -> bool:
        """A bad card can be blocked only by a worker that is granted all of it."""
        bad = {
            device for device in self.health.excluded if device.card and device.node in self.nodes
        }
        blocked = {worker.device for worker in self.workers if worker.gpus == 1} if bad else set()
        return self.health.exclusive or not bad <= blocked


def _share(cards: float, jobs: float) -> int:
    """Returns the largest size that each of so many jobs can have."""
    return next((size for size in _SIZES if size * max(jobs, 1) <= MAX_SIZE * cards), 1)
