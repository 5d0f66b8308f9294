"""Tries every node and GPU of a cluster, for `gaitray doctor`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import ray

from gaitray.cluster.gpu import check_gpu
from gaitray.cluster.nodes import (
    CHECK_SECONDS,
    Node,
    Nodes,
    alive_nodes,
    last_line,
    marked,
    on_node,
)
from gaitray.cluster.session import session
from gaitray.jobs.process import prepare_process
from gaitray.store import Store

GRANT_SECONDS = 90  # to wait for a card that other work may hold


class DeviceReport(NamedTuple):
    name: str
    problem: str = ""
    result: Any = None


class NodeReport(NamedTuple):
    node: Node
    problem: str
    devices: list[DeviceReport]  # its processor, and then each GPU


class _Device:
    """An actor, so that it keeps its card while Ray grants the others."""

    def ready(self) -> None:
        prepare_process()

    def run(self, trial: Callable[[str], Any]) -> DeviceReport:
        if not ray.get_gpu_ids():
            return DeviceReport("CPU", result=trial("cpu"))
        name, check = f"GPU {ray.get_gpu_ids()[0]}", check_gpu()
        return DeviceReport(name, check.reason, None if check.reason else trial("cuda"))


def probe(
    address: str | None, store: Store | None, trial: Callable[[str], Any]
) -> Iterator[NodeReport]:
    """Checks each node as a run would, and calls `trial` with each of its PyTorch devices."""
    with session(address, None), ExitStack() as stack:
        nodes = Nodes(stack.enter_context(marked(store)) if store else None)
        present = list(alive_nodes())
        nodes.check_all(CHECK_SECONDS + 1)
        actors = {
            node: [
                ray.remote(num_gpus=gpus, **on_node(node.id))(_Device).remote()
                for gpus in [0] + [1] * node.gpus
            ]
            for node in present
            if node.id in nodes.passed
        }
        everyone = [actor for group in actors.values() for actor in group]
        ready = {actor.ready.remote(): actor for actor in everyone}
        granted, _ = ray.wait(list(ready), num_returns=len(ready), timeout=GRANT_SECONDS)
        answers = {ready[answer]: ready[answer].run.remote(trial) for answer in granted}
        for node in present:
            devices = [
                _report("A GPU" if number else "CPU", answers.get(actor))
                for number, actor in enumerate(actors.get(node, ()))
            ]
            devices[1:] = sorted(devices[1:], key=lambda report: report.name)
            problem = "" if node in actors else nodes.problems.get(node.id, "It was lost.")
            yield NodeReport(node, problem, devices)


def _report(name: str, answer: ray.ObjectRef | None) -> DeviceReport:
    if answer is None:
        return DeviceReport(name, "other work holds it")
    try:
        return ray.get(answer, timeout=CHECK_SECONDS)
    except ray.exceptions.RayError as error:
        return DeviceReport(name, last_line(error))
