"""Which nodes and GPUs are not to be used, judged from what has failed on them."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

from gaitray.cluster.gpu import GpuCheck
from gaitray.cluster.nodes import Node

MAX_FAILURES = 3  # in a row; fewer than a job's attempts, so that its last is made elsewhere


class Device(NamedTuple):
    node: str  # its id
    card: str = ""  # none, for the node's processor


class Health:
    def __init__(self, nodes: Mapping[str, Node], tell: Callable[[str], None]) -> None:
        self.excluded: set[Device] = set()
        self.without_cuda: set[str] = set()  # the nodes whose GPUs PyTorch cannot use
        self.exclusive = False  # whether cards admit only one process
        self.gpu_has_worked = False
        self._nodes, self._tell = nodes, tell
        self._failures: dict[Device, list[str]] = defaultdict(list)
        self._faulty_jobs: set[str] = set()  # they have failed on two devices

    def name(self, device: Device) -> str:
        node = self._nodes[device.node].name if device.node in self._nodes else device.node[:8]
        return f"GPU {device.card} of {node}" if device.card else f"The node {node}"

    def checked(self, device: Device, check: GpuCheck, is_shared: bool) -> None:
        """Takes the result of a new worker's first kernel."""
        if check.state == "working":
            self.gpu_has_worked = True
        elif check.state == "unsupported":
            self.without_cuda.add(device.node)
            name = self._nodes[device.node].name
            self._tell(f"PyTorch cannot use the GPU of {name}: {check.reason}.")
        elif check.state == "busy" and is_shared:
            self.exclusive = True
            self._tell("A GPU is in exclusive mode, so each job now gets a whole card.")
        else:
            self.excluded.add(device)
            self._tell(f"{self.name(device)} fails its check, and is not used: {check.reason}")

    def succeeded(self, device: Device) -> None:
        if device not in self.excluded:
            self._failures.pop(device, None)

    def failed(self, device: Device, key: str, reason: str) -> None:
        """Blames the device, until the job fails on another too, which clears them both."""
        for other, keys in self._failures.items():
            if other != device and key in keys:
                self._faulty_jobs.add(key)
                was_blamed, keys[:] = len(keys) >= MAX_FAILURES, [k for k in keys if k != key]
                if was_blamed and len(keys) < MAX_FAILURES and other in self.excluded:
                    self.excluded.remove(other)
                    self._tell(f"{self.name(other)} was not at fault, and is used again.")
        if key not in self._faulty_jobs:
            self._failures[device].append(key)
            if len(self._failures[device]) >= MAX_FAILURES and self._usable_like(device) > 1:
                self.excluded.add(device)
                self._tell(f"{self.name(device)} keeps failing, and is no longer used: {reason}")

    def _usable_like(self, device: Device) -> int:
        gone = [
            d for d in self.excluded if d.node in self._nodes and bool(d.card) == bool(device.card)
        ]
        return sum(node.gpus if device.card else 1 for node in self._nodes.values()) - len(gone)
