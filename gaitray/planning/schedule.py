"""How long some workers take over a graph of jobs."""

import heapq
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter

from gaitray.jobs.base import Job


def wall_seconds(jobs: Sequence[Job], seconds: Mapping[str, float], workers: int) -> float:
    """Simulates a run, in which a free worker takes the first job whose inputs are there."""
    order = {job.key: number for number, job in enumerate(jobs)}
    graph = TopologicalSorter(
        {order[job.key]: [order[n.key] for n in job.needs if n.key in order] for job in jobs}
    )
    graph.prepare()
    ready: list[int] = []
    running: list[tuple[float, int]] = []
    now = 0.0
    while graph.is_active():
        for number in graph.get_ready():
            heapq.heappush(ready, number)
        while ready and len(running) < workers:
            number = heapq.heappop(ready)
            heapq.heappush(running, (now + seconds[jobs[number].key], number))
        now, number = heapq.heappop(running)
        graph.done(number)
    return now
