from dataclasses import dataclass, replace

from hypothesis import example, given
from hypothesis import strategies as st

from gaitray.cluster.attempt import Attempt
from gaitray.cluster.nodes import Node
from gaitray.cluster.pool import WorkerPool
from gaitray.cluster.queue import ATTEMPTS, JobQueue, Resources

CPU, GPU = Resources(False), Resources(True)


@dataclass
class Task:
    key: str
    needs: tuple = ()
    uses_gpu: bool = False
    title: str = "task"
    is_light: bool = False


def queue_of(jobs):
    return JobQueue(jobs, lambda event: None)


@example([[], [0], [0, 1], [1, 2], [0]], {2})
@given(st.lists(st.lists(st.integers(0, 30), max_size=3), max_size=30), st.sets(st.integers(0, 30)))
def test_each_job_runs_after_its_needs_and_a_failure_takes_only_its_dependents(graph, broken):
    jobs, doomed = [], set()
    for number, needs in enumerate(graph):
        jobs.append(Task(str(number), tuple(jobs[n] for n in set(needs) if n < number)))
        if number in broken or any(need.key in doomed for need in jobs[-1].needs):
            doomed.add(str(number))
    queue, done, tries = queue_of(jobs), [], []
    while bundle := queue.take([CPU], workers=2):
        assert all(need.key in done for job in bundle for need in job.needs)
        for job in bundle:
            fails = int(job.key) in broken
            (tries if fails else done).append(job.key)
            queue.record(Attempt(job.key, 0.1, "error" if fails else ""))
    assert not queue.open and set(queue.failures) == doomed
    assert sorted(done) == sorted(job.key for job in jobs if job.key not in doomed)
    assert all(tries.count(key) == ATTEMPTS for key in tries)


def test_tiny_jobs_are_bundled_once_they_are_known_to_be_tiny():
    queue = queue_of([Task(str(n)) for n in range(100)])
    [first] = queue.take([CPU], workers=2)
    queue.record(Attempt(first.key, 0.125))
    assert len(queue.take([CPU], workers=2)) == 8


def test_a_job_out_of_memory_gets_more_size():
    queue = queue_of([Task("a", uses_gpu=True)])
    for size in (1, 2, 4, 4):
        assert queue.take([Resources(True, size)], workers=1)
        queue.record(Attempt("a", fault="memory", reason="no size"))
    assert queue.failures == {"a": "task: no size"}


def filled(pool, nodes):
    while worker := pool.next_worker(nodes):
        pool.workers[str(len(pool.workers))] = worker
    return pool


def workers(nodes, **limits):
    pool = WorkerPool(queue_of([Task(str(n), uses_gpu=n % 2 == 0) for n in range(100)]), **limits)
    return [worker.need for worker in filled(pool, nodes).workers.values()]


def test_gpus_are_shared_and_other_models_run_beside_them():
    assert workers([Node("a", "a", cpus=16, gpus=2)]) == [GPU] * 8 + [CPU] * 8
    assert workers([Node("a", "a", cpus=4, gpus=2)]) == [GPU] * 3 + [CPU]
    assert workers([Node("a", "a", cpus=16, gpus=2)], max_gpus=1).count(GPU) == 4
    assert workers([Node("a", "a", cpus=4, gpus=2)], max_gpus=0) == [CPU] * 4
    assert workers([Node("a", "a", cpus=4, gpus=0)], max_workers=3) == [CPU] * 3


def test_cores_are_kept_for_gpus_only_while_they_have_work():
    node, first = Node("a", "a", cpus=8, gpus=2), Task("first")
    waiting = [Task(f"gpu{n}", (first,), uses_gpu=True) for n in range(3)]
    pool = WorkerPool(queue_of([first, *waiting, *(Task(str(n)) for n in range(50))]))
    filled(pool, [node])
    assert len(pool.workers) == 8 and not pool.is_surplus(pool.workers["0"])
    pool.queue.record(Attempt("first"))
    pool.workers = dict(list(pool.workers.items())[:6])
    assert pool.is_surplus(pool.workers["0"])
    del pool.workers["0"]
    assert not pool.is_surplus(pool.workers["1"]) and pool.next_worker([node]).need == GPU


def test_a_worker_that_cannot_start_is_sought_on_another_node():
    nodes = [Node(name, name, cpus=4, gpus=0) for name in "ab"]
    pool = WorkerPool(queue_of([Task("only")]), max_workers=1)
    pool.workers["0"] = pool.next_worker(nodes)
    assert pool.next_worker(nodes) is None
    pool.workers["0"].last_busy -= 61
    assert pool.next_worker(nodes).node != pool.workers["0"].node


def test_jobs_go_in_the_plans_order_and_are_shared_among_the_workers():
    queue = queue_of([Task(key) for key in "zyxwvut"])
    queue.record(Attempt(queue.take([CPU], workers=3)[0].key, 0.001))
    assert [job.key for job in queue.take([CPU], workers=3)] == ["y", "x"]


def test_a_lost_job_goes_alone_and_then_with_more_room_and_a_diverged_one_is_not_retried():
    queue = queue_of([Task(key) for key in "abcd"])
    queue.record(Attempt(queue.take([CPU], workers=1)[0].key, 0.001))
    assert len(queue.take([CPU], workers=1)) == 3
    for key, fault in zip("bcd", ("lost", "lost", "diverged"), strict=True):
        queue.record(Attempt(key, fault=fault))
    assert [job.key for job in queue.take([CPU], workers=1)] == ["b"]
    assert list(queue.failures) == ["d"]
    queue.record(Attempt("b", fault="lost"))
    worker = WorkerPool(queue).next_worker([Node("a", "a", cpus=4, gpus=0)])
    assert worker.cpus == 2 and queue.take([worker.need], workers=1)[0].key == "b"


def test_workers_are_spread_over_the_nodes_and_never_outnumber_the_jobs():
    pool = filled(WorkerPool(queue_of([Task("1"), Task("2")])), [Node(n, n, 4, 0) for n in "abc"])
    assert [worker.node.id for worker in pool.workers.values()] == ["a", "b"]


def test_networks_wait_for_a_gpu_once_there_has_been_one():
    pool = WorkerPool(queue_of([Task("network", uses_gpu=True)]))
    assert pool.next_worker([Node("a", "a", cpus=1, gpus=1)]).need == GPU
    assert pool.next_worker([Node("b", "b", cpus=1, gpus=0)]) is None


def test_an_idle_worker_leaves_after_a_while_or_when_its_core_is_needed():
    first = Task("first")
    queue = queue_of([first, Task("second", (first,), uses_gpu=True)])
    pool = filled(WorkerPool(queue), [Node("a", "a", cpus=1, gpus=1)])
    [worker] = pool.workers.values()
    queue.take([CPU], workers=1)
    assert not pool.should_leave(worker)
    assert pool.should_leave(replace(worker, last_busy=worker.last_busy - 31))
    queue.record(Attempt("first"))
    assert pool.should_leave(worker)
