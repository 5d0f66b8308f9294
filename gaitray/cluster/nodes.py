"""Checks each node before it gets work: those there at the start, and those that join."""

import hashlib
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from gaitray.errors import InputError

CHECK_SECONDS = 120  # a node that has not answered by then is refused


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    cpus: int
    gpus: int


def code_version() -> str:
    """The version with a hash of the source, since checkouts share a version number."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    content = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return f"{version('gaitray')}+{content[:8]}"


class Nodes:
    def __init__(self, marker: Path, tell: Callable[[str], None]) -> None:
        self.usable: dict[str, Node] = {}
        self._marker, self._tell, self._version = marker, tell, code_version()
        self._seen: set[str] = set()
        self._checks: dict[ray.ObjectRef, tuple[Node, float]] = {}

    def preflight(self, gpus: int | None, is_embedded: bool) -> None:
        present = list(_alive())
        if gpus and (found := sum(node.gpus for node in present)) < gpus:
            names = ", ".join(node.name for node in present)
            raise InputError(
                f"--gpus {gpus} asks for more GPUs than the {found} on {names}: "
                "lower it, or leave it out to use what there is."
            )
        if not present:
            raise InputError("The cluster has no node with a CPU: start one with --num-cpus.")
        if is_embedded:  # it has the driver's code and disk, and a check would use up a process
            self.usable = {node.id: node for node in present}
            self._seen.update(self.usable)
        problems = self.refresh()
        while self._checks:
            time.sleep(0.02)
            problems += self._answers()
        if problems:
            raise InputError("\n".join(problems))

    def refresh(self) -> list[str]:
        """Never waits. Returns a sentence for each node that has just been refused."""
        alive = {node.id: node for node in _alive()}
        for lost in self.usable.keys() - alive.keys():
            self._tell(f"Lost the node {self.usable.pop(lost).name}; its jobs will run elsewhere.")
        for node in alive.values():
            if node.id not in self._seen:
                self._seen.add(node.id)
                self._checks[self._check(node)] = node, time.monotonic()
        return self._answers()

    def _answers(self) -> list[str]:
        problems = []
        for check, (node, asked) in list(self._checks.items()):
            try:
                problem = ray.get(check, timeout=0)
            except ray.exceptions.GetTimeoutError:
                if time.monotonic() - asked < CHECK_SECONDS:
                    continue
                problem = "does not answer: restart it"
            except ray.exceptions.RayError as error:
                problem = f"failed its check: {str(error).strip().splitlines()[-1]}"
            del self._checks[check]
            if problem:
                problems.append(f"The node {node.name} {problem}.")
            else:
                self.usable[node.id] = node
        return problems

    def _check(self, node: Node) -> ray.ObjectRef:
        marker, expected = self._marker, self._version

        def check() -> str:  # nested, so that it is sent by value to a node without gaitray
            try:
                from gaitray.cluster.nodes import code_version
            except ImportError as error:
                return f"cannot import gaitray ({error}): install it there"
            if (found := code_version()) != expected:
                return f"has gaitray {found}, and the driver {expected}: install the same one"
            try:
                with marker.open("r+"):
                    return ""
            except OSError:
                return f"cannot use the store {marker.parent}: put --store on a shared disk"

        there = NodeAffinitySchedulingStrategy(node.id, soft=False)
        return ray.remote(num_cpus=0, scheduling_strategy=there)(check).remote()


@contextmanager
def watching(store: Path, tell: Callable[[str], None]) -> Iterator[Nodes]:
    """A fresh file in the store proves that a node sees this very folder, not a namesake."""
    marker = store / f".check-{uuid.uuid4().hex}"
    store.mkdir(parents=True, exist_ok=True)
    marker.touch()
    try:
        yield Nodes(marker, tell)
    finally:
        marker.unlink(missing_ok=True)


def _alive() -> Iterator[Node]:
    for entry in ray.nodes():
        cpus, gpus = (int(entry["Resources"].get(name, 0)) for name in ("CPU", "GPU"))
        if entry["Alive"] and cpus:
            name = f"{entry['NodeName']} ({entry['NodeManagerHostname']}, {entry['NodeID'][:8]})"
            yield Node(entry["NodeID"], name, cpus, gpus)
