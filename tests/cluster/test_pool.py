"""The scheduler against a model of Ray, whose GPUs and jobs are mocks."""

import itertools
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitray.cluster import capacity, pool, scheduler, trials, watchdog
from gaitray.cluster.attempt import Attempt
from gaitray.cluster.events import Failed, Notice
from gaitray.cluster.gpu import GpuCheck, check_gpu
from gaitray.cluster.health import Device, Health
from gaitray.cluster.nodes import Node
from gaitray.cluster.queue import JobQueue
from gaitray.cluster.worker import WorkerInfo
from gaitray.errors import UnfinishedError
from tests.cluster.test_queue import Task


@pytest.fixture(autouse=True, scope="module")
def clock():
    with pytest.MonkeyPatch.context() as patch:
        for module in (capacity, pool, scheduler, trials):
            patch.setattr(module, "time", SimpleNamespace(monotonic=lambda: Cluster.now))
        patch.setattr(watchdog.Watchdog, "_watch_beats", lambda *_: None)
        patch.setattr(trials, "forget_beats", lambda _: None)
        yield


class Cluster(trials.Trials):
    """Grants a request the first node and card with room, as Ray fills one card before the next."""

    now = 0.0

    def __init__(self, jobs, *sizes, workers=None, gpus=None, can_grow=False):
        self.nodes, self.events, self._ids = {}, [], map(str, itertools.count())
        self.check = lambda worker: GpuCheck("working")
        self.fault = lambda worker, key: ""
        self.queue = JobQueue(jobs, self.events.append)
        self.health = Health(self.nodes, lambda text: self.events.append(Notice(text)))
        self.pool = pool.WorkerPool(self.queue, self.nodes, self.health, workers, gpus, can_grow)
        super().__init__(self.pool, None)
        self._controller = SimpleNamespace(stop_trial=lambda trial: None)
        seen = SimpleNamespace(alive=self.nodes, passed=self.nodes, problems={}, refresh=dict)
        self.scheduler = scheduler.JobScheduler(self.pool, seen, self, 600, 90)
        for size in sizes:
            self.add_node(*size)

    def add_node(self, cpus, gpus=0):
        name = "abcdefgh"[len(self.nodes)]
        self.nodes[name] = Node(name, name, cpus, gpus)

    def send(self, trial, bundle):
        trial.state.jobs, trial.announced = [job.key for job in bundle], 0

    def wait(self, seconds=10):
        """Lets workers start and take jobs, which do not end."""
        for _ in range(seconds):
            Cluster.now += 1
            while isinstance(self.scheduler.suggest(next(self._ids)), dict):
                pass
            for trial in self.live.values():
                if not trial.info and (device := self._grant(trial.state)):
                    trial.state.device = device
                    gpu = self.check(trial.state) if trial.state.gpus else None
                    self.reports.append((trial, {"info": WorkerInfo(device, "", 0, None, gpu)}))
        return self

    def end_jobs(self):
        for trial in self.live.values():
            if trial.state.jobs:
                key = trial.state.jobs[0]
                attempt = Attempt(key, 10, self.fault(trial.state, key))
                self.reports.append((trial, {"attempts": [attempt]}))
        return self

    def finish(self):
        """Runs all the jobs. Returns those that failed for good."""
        for _ in range(2000):
            if not self.wait(1).queue.open:
                return [e.key for e in self.events if isinstance(e, Failed) and e.final]
            self.end_jobs()
        pytest.fail("the run is stuck")

    def busy(self):
        return Counter("".join(worker.device) for worker in self.pool.workers if worker.jobs)

    def demand(self):
        return Counter((w.cpus, w.gpus) for w in self.pool.workers if not w.device)

    def told(self):
        return " ".join(event.text for event in self.events if isinstance(event, Notice))

    def _grant(self, worker):
        for node in self.nodes.values():
            here = [w for w in self.pool.workers if w.device and w.device.node == node.id]
            if node.id not in worker.avoid and sum(w.cpus for w in here) + worker.cpus <= node.cpus:
                for card in map(str, range(node.gpus)) if worker.gpus else [""]:
                    if sum(w.gpus for w in here if w.device.card == card) + worker.gpus <= 1:
                        return Device(node.id, card)


def tasks(gpu=0, cpu=0, needs=()):
    networks = [Task(f"gpu{n}", needs, True, "network") for n in range(gpu)]
    return networks + [Task(f"cpu{n}", needs) for n in range(cpu)]


@pytest.mark.parametrize(
    ("jobs", "node", "limits", "busy"),
    [
        (tasks(50, 50), (16, 2), {}, {"a0": 4, "a1": 4, "a": 8}),
        (tasks(50, 50), (4, 2), {}, {"a0": 2, "a1": 1, "a": 1}),
        (tasks(50, 50), (16, 2), {"gpus": 1}, {"a0": 4, "a": 12}),
        (tasks(50, 50), (4, 2), {"gpus": 0}, {"a": 4}),
        (tasks(50, 50), (4, 0), {"workers": 3}, {"a": 3}),
        (tasks(cpu=2), (4, 0), {}, {"a": 2}),
        (tasks(3), (16, 4), {}, {"a0": 1, "a1": 1, "a2": 1}),
        (tasks(5), (16, 4), {}, {"a0": 2, "a1": 1, "a2": 1, "a3": 1}),
        (tasks(50), (16, 2), {"workers": 2}, {"a0": 1, "a1": 1}),
    ],
)
def test_jobs_spread_over_the_cards_before_they_share_one(jobs, node, limits, busy):
    cluster = Cluster(jobs, node, **limits).wait()
    assert cluster.busy() == busy and len(cluster.pool.workers) == sum(busy.values())


def test_whole_cards_are_split_when_more_jobs_come_and_the_last_jobs_spread_again():
    first = Task("first", uses_gpu=True)
    last = [Task(f"last{n}", tuple(tasks(8)), True) for n in range(2)]
    cluster = Cluster([first, *tasks(8, needs=(first,)), *last], (16, 2)).wait()
    assert cluster.end_jobs().wait().busy() == {"a0": 4, "a1": 4}
    assert cluster.end_jobs().wait().busy() == {"a0": 1, "a1": 1}


def test_other_models_make_way_for_networks():
    first = Task("first")
    cluster = Cluster([first, *tasks(50, needs=(first,)), *tasks(cpu=50)], (8, 1)).wait()
    assert cluster.busy() == {"a": 8}
    assert cluster.end_jobs().wait(3).end_jobs().wait().busy() == {"a0": 4, "a": 4}


def test_workers_are_not_swapped_back_and_forth_when_the_cards_take_every_core():
    jobs = [Task("0", uses_gpu=True)]
    for number in range(1, 20):
        jobs.append(Task(str(number), (jobs[-1],), uses_gpu=number % 2 == 0))
    cluster, workers = Cluster(jobs, (1, 1)), set()
    cluster.fault = lambda worker, key: workers.add(worker) or ""
    assert cluster.finish() == [] and len(workers) == 2  # the last job needs no GPU


def test_demand_is_shown_from_zero_nodes_and_idle_workers_are_released():
    slow = Task("slow", tuple(tasks(cpu=40)))
    cluster = Cluster([*tasks(cpu=40), slow], can_grow=True).wait()
    assert cluster.demand() == {(1, 0): 16} and "Waiting for the cluster" in cluster.told()
    cluster.add_node(32)
    assert cluster.wait().busy() == {"a": 32} and cluster.demand() == {(1, 0): 8}
    cluster.end_jobs().wait(1).end_jobs().wait(40)
    assert [worker.jobs for worker in cluster.pool.workers] == [["slow"]]


def test_gpus_are_asked_for_only_if_wanted_or_seen():
    assert Cluster(tasks(3), can_grow=True).wait().demand() == {(1, 0): 3}
    assert Cluster(tasks(3), (4, 0), gpus=3, can_grow=True).wait().demand() == {(1, 1): 3}
    assert Cluster(tasks(50), gpus=2, can_grow=True).wait().demand() == {(1, 0.25): 8}
    cluster = Cluster(tasks(3), (4, 0), (1, 1), can_grow=True).wait(1)
    del cluster.nodes["b"]
    with pytest.raises(UnfinishedError, match="No node can run"):
        cluster.wait(700)


@pytest.mark.parametrize("node", [(4, 4), (4, 2), (16, 4), (2, 2)])
@pytest.mark.parametrize("jobs", [1, 200])
def test_one_poisoned_card_fails_no_job(node, jobs):
    cluster = Cluster(tasks(jobs), node)
    cluster.fault = lambda worker, key: "gpu" * (worker.device.card == "0")
    assert cluster.finish() == []
    assert "GPU 0 of a keeps failing" in cluster.told()
    assert sum(isinstance(event, Failed) for event in cluster.events) < 8


@pytest.mark.parametrize("fault", ["error", "gpu"])
def test_one_poisoned_process_fails_no_job(fault):
    cluster = Cluster(tasks(cpu=200), (4, 0)).wait()
    poisoned = cluster.pool.workers[0]
    cluster.fault = lambda worker, key: fault * (worker is poisoned)
    assert cluster.finish() == []
    assert sum(isinstance(event, Failed) for event in cluster.events) <= 2


def test_a_node_is_dropped_when_jobs_that_work_elsewhere_keep_failing_there():
    cluster = Cluster(tasks(cpu=60), (2, 0), (2, 0))
    cluster.fault = lambda worker, key: "error" * (worker.device.node == "a")
    assert cluster.finish() == [] and cluster.health.excluded == {Device("a")}


def test_jobs_that_fail_everywhere_cost_the_cluster_no_card():
    cluster, bad = Cluster(tasks(40), (8, 2)), [f"gpu{n}" for n in range(10, 20)]
    cluster.fault = lambda worker, key: "gpu" * (key in bad)
    assert sorted(cluster.finish()) == bad and not cluster.health.excluded


def test_a_card_that_fails_its_first_kernel_gets_no_job():
    cluster = Cluster(tasks(50), (8, 2))
    cluster.check = lambda w: GpuCheck("faulty" if w.device.card == "0" else "working", "ECC")
    assert cluster.wait().busy() == {"a1": 4}
    assert "GPU 0 of a fails its check, and is not used: ECC" in cluster.told()


def test_cards_in_exclusive_mode_get_one_job_each():
    cluster = Cluster(tasks(50), (8, 2))

    def check(worker):
        first = next(other for other in cluster.pool.workers if other.device == worker.device)
        return GpuCheck("working" if first is worker else "busy")

    cluster.check = check
    assert cluster.wait().busy() == {"a0": 1, "a1": 1}
    assert cluster.finish() == [] and not cluster.health.excluded


def test_a_gpu_that_torch_cannot_use_does_not_cap_the_workers():
    cluster = Cluster(tasks(50), (10, 1))
    cluster.check = lambda worker: GpuCheck("unsupported")
    assert cluster.wait().busy().total() == 10


def test_networks_keep_off_a_node_without_cuda_if_another_has_it():
    cluster = Cluster(tasks(50), (4, 1), (4, 1))
    cluster.check = lambda w: GpuCheck("unsupported" if w.device.node == "a" else "working")
    assert cluster.wait().busy() == {"b0": 4}


@given(
    st.lists(st.tuples(st.booleans(), st.sampled_from([1, 2, 4]), st.integers(0, 40)), max_size=40),
    st.lists(st.tuples(st.integers(1, 6), st.integers(0, 2)), min_size=1, max_size=3),
    st.none() | st.integers(1, 4),
    st.booleans(),
)
def test_every_graph_finishes_within_the_limits(graph, nodes, workers, can_grow):
    jobs, sizes = [], {}
    for number, (gpu, size, need) in enumerate(graph):
        jobs.append(Task(str(number), tuple(jobs[need : need + 1]), gpu, f"{gpu} {size}"))
        sizes[str(number)] = size
    cluster = Cluster(jobs, *nodes, workers=workers, can_grow=can_grow)

    def fault(worker, key):
        assert cluster.busy().total() <= (workers or 99)
        assert worker.gpus or not (jobs[int(key)].uses_gpu and any(gpus for _, gpus in nodes))
        return "memory" * (worker.need.size < sizes[key])

    cluster.fault = fault
    assert cluster.finish() == []


@pytest.mark.parametrize(
    ("error", "state"),
    [
        ("CUDA error: CUDA-capable device(s) is/are busy or unavailable", "busy"),
        ("CUDA error: no kernel image is available for execution on the device", "unsupported"),
        ("CUDA error: uncorrectable ECC error encountered", "faulty"),
    ],
)
def test_what_a_failed_first_kernel_means(monkeypatch, error, state):
    def ones(*_, **__):
        raise RuntimeError(f"{error}\nCompile with TORCH_USE_CUDA_DSA")

    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.ones", ones)
    assert check_gpu() == (state, error)
