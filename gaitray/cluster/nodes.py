"""The cluster's nodes. Each is checked before it gets work, whenever it joins."""

import hashlib
import os
import pickle
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ray
from pyarrow.fs import FileInfo
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from gaitray.errors import InputError
from gaitray.store import Store
from gaitray.store.filesystems import aws_variables

CHECK_SECONDS = 600  # a node may have to install a `runtime_env` first
_MARKERS = "checks"


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    cpus: int
    gpus: int


@dataclass(frozen=True)
class Marker:
    """A fresh file in the store. It proves that a node sees this very store, not a namesake."""

    store: Store
    name: str
    path: str
    variables: dict[str, str] = field(default_factory=aws_variables)

    def problem(self) -> str:
        adopt_variables(self.variables)
        try:
            self.store.write(self.name, self.store.read(FileInfo(self.path)))
        except (OSError, InputError) as error:
            cure = "put --store on a shared disk or in a bucket"
            if not self.store.is_local:
                cure = f"check its network and its AWS_* variables ({str(error).rstrip('.')})"
            return f"cannot use the store {self.store.location}: {cure}"
        return ""


@contextmanager
def marked(store: Store) -> Iterator[Marker]:
    name = f"{_MARKERS}/{uuid.uuid4().hex}"
    with store.explaining_errors():
        store.write(name, b"gaitray")
    [file] = [file for file in store.files(_MARKERS) if file.path.endswith(name)]
    try:
        yield Marker(store, name, file.path)
    finally:
        store.delete(file)


def adopt_variables(variables: dict[str, str]) -> None:
    """Takes each of the driver's `AWS_*` that this node lacks. Tune passes on only the keys."""
    os.environ.update(variables | dict(os.environ))


def code_version() -> str:
    """Returns the version with a hash of the source, since checkouts share a version number."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    content = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return f"{version('gaitray')}+{content[:8]}"


def alive_nodes() -> Iterator[Node]:
    """Yields the nodes that can run jobs."""
    for entry in ray.nodes():
        cpus, gpus = (int(entry["Resources"].get(name, 0)) for name in ("CPU", "GPU"))
        if entry["Alive"] and cpus:
            name = f"{entry['NodeName']} ({entry['NodeManagerHostname']}, {entry['NodeID'][:8]})"
            yield Node(entry["NodeID"], name, cpus, gpus)


def has_autoscaler() -> bool:
    """Whether KubeRay or Ray's own launcher made the cluster. They name each node's group."""
    return any(entry["Labels"].get("ray.io/node-group") for entry in ray.nodes())


def on_node(node: str) -> dict[str, Any]:
    """Returns the options that run a task on this node, however busy it is."""
    return {"num_cpus": 0, "scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=False)}


def last_line(error: BaseException | str) -> str:
    return "".join(str(error).strip().splitlines()[-1:])[:300] or type(error).__name__


class Nodes:
    def __init__(self, marker: Marker | None) -> None:
        """Without a marker, the store is not checked."""
        self.alive: dict[str, Node] = {}  # but for those refused
        self.passed: set[str] = set()
        self.refused: set[str] = set()
        self.problems: dict[str, str] = {}  # by node, until they are told
        self._marker, self._version = marker, code_version()
        self._calls: dict[ray.ObjectRef, tuple[float, Callable[[Any], None]]] = {}

    def call(self, node: str, task: Callable, then: Callable[[Any], None], seconds: float) -> None:
        """Starts a task on a node. A later `refresh` gives its result, or its error, to `then`."""
        answer = ray.remote(max_retries=0, **on_node(node))(lambda: task()).remote()
        self._calls[answer] = time.monotonic() + seconds, then

    def check_all(self, seconds: float) -> None:
        """Waits for the checks of the present nodes."""
        deadline = time.monotonic() + seconds
        self.refresh()
        while self._calls and time.monotonic() < deadline:
            ray.wait(list(self._calls), timeout=1)
            self.refresh()

    def refresh(self) -> None:
        """Notes the nodes that came or went, and the answers that are in. It never waits."""
        alive = {node.id: node for node in alive_nodes() if node.id not in self.refused}
        for lost in self.alive.keys() - alive.keys():
            del self.alive[lost]
        for node in alive.values():
            if node.id not in self.alive and node.id not in self.passed:
                self.call(node.id, self._check(), partial(self._checked, node), CHECK_SECONDS)
            self.alive[node.id] = node
        for answer, (deadline, then) in list(self._calls.items()):
            try:
                result = ray.get(answer, timeout=0)
            except ray.exceptions.GetTimeoutError:
                if time.monotonic() < deadline:
                    continue
                result = TimeoutError("it does not answer")
            except ray.exceptions.RayError as error:
                result = error
            del self._calls[answer]
            then(result)

    def _checked(self, node: Node, problem: str | Exception) -> None:
        if isinstance(problem, Exception):
            problem = f"failed its check: {last_line(problem).rstrip('.')}"
        if not problem:
            self.passed.add(node.id)
        elif self.alive.pop(node.id, None):
            self.refused.add(node.id)
            self.problems[node.id] = f"The node {node.name} {problem}."

    def _check(self) -> Callable[[], str]:
        marker, expected = pickle.dumps(self._marker), self._version

        def check() -> str:  # nested, so that it is sent by value to a node without gaitray
            try:
                from gaitray.cluster.nodes import code_version
            except ImportError as error:
                return f"cannot import gaitray ({error}): install it there"
            if (found := code_version()) != expected:
                return f"has gaitray {found}, and the driver {expected}: install the same one"
            return there.problem() if (there := pickle.loads(marker)) else ""

        return check
