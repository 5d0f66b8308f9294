"""What a node makes of its limits, its variables and a GPU that hangs."""

import os
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from gaitray.cluster.heartbeat import Heartbeat
from gaitray.cluster.limits import default_workers, memory_limit
from gaitray.cluster.nodes import adopt_variables


@pytest.fixture(autouse=True)
def large_machine(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=1 << 40))
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)


@pytest.mark.parametrize(
    ("listed", "limited", "unlimited"),
    [
        ("0::/job/step", "job/memory.max", "job/step/memory.max"),
        ("1:cpu:/\n2:memory:/job/step", "memory/job/memory.limit_in_bytes", "cpu/tasks"),
    ],
)
def test_the_limit_of_an_enclosing_cgroup_holds(tmp_path, listed, limited, unlimited):
    files = {f"sys/fs/cgroup/{limited}": "3000000000\n", f"sys/fs/cgroup/{unlimited}": "max\n"}
    for name, text in (files | {"proc/self/cgroup": listed}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory_limit(tmp_path) == 3e9


@pytest.mark.parametrize(
    ("granted", "workers"),
    [
        ({"CPUS_PER_TASK": 2, "CPUS_ON_NODE": 16}, 2),
        ({"CPUS_ON_NODE": 16, "MEM_PER_NODE": 2048}, 2),
        ({"CPUS_ON_NODE": 16, "MEM_PER_CPU": 128}, 2),
        ({"CPUS_ON_NODE": 16, "MEM_PER_NODE": 500}, 1),
    ],
)
def test_workers_keep_to_what_slurm_grants(granted, workers):
    os.environ.update({f"SLURM_{name}": str(value) for name, value in granted.items()})
    assert default_workers() == workers


def test_a_node_with_some_aws_variables_still_takes_the_drivers_endpoint():
    os.environ["AWS_ACCESS_KEY_ID"] = "own"
    adopt_variables({"AWS_ACCESS_KEY_ID": "driver", "AWS_ENDPOINT_URL": "there"})
    assert (os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_ENDPOINT_URL"]) == ("own", "there")


@pytest.mark.parametrize(("wait", "verdict"), [(0, ""), (3, "its GPU did not answer for 2 s")])
def test_a_job_that_stands_still_is_hung_only_if_its_gpu_is(monkeypatch, wait, verdict):
    torch = SimpleNamespace(cuda=SimpleNamespace(synchronize=lambda: time.sleep(wait)))
    monkeypatch.setitem(sys.modules, "torch", torch)
    heartbeat, said = Heartbeat("name", on_gpu=True, frozen_seconds=3), []

    def beat():
        time.sleep(0.2)  # the main thread is then waiting for this one
        said.extend(heartbeat.hang() for _ in range(10))

    thread = threading.Thread(target=beat)
    thread.start()
    thread.join()
    assert "".join(said) == verdict
