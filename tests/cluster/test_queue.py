from dataclasses import dataclass

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gaitray.cluster.attempt import Attempt, failure
from gaitray.cluster.events import Failed
from gaitray.cluster.queue import ATTEMPTS, JobQueue, Resources
from gaitray.model import DivergedError
from gaitray.store import DamagedError

CPU, GPU = Resources(False), Resources(True)


@dataclass
class Task:
    key: str
    needs: tuple = ()
    uses_gpu: bool = False
    title: str = "task"
    is_light: bool = False


def queue_of(jobs):
    """A queue, with the reasons of the jobs that have failed for good as its `failures`."""

    def listen(event):
        if isinstance(event, Failed) and event.final:
            queue.failures[event.key] = event.reason

    queue = JobQueue(jobs, listen)
    queue.failures = {}
    return queue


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


def test_jobs_go_in_the_plans_order_and_are_shared_among_the_workers():
    queue = queue_of([Task(key) for key in "zyxwvut"])
    queue.record(Attempt(queue.take([CPU], workers=3)[0].key, 0.001))
    assert [job.key for job in queue.take([CPU], 3, lambda key: key != "x")] == ["y", "w"]
    assert [job.key for job in queue.take([CPU], workers=3)] == ["x"]


def test_a_job_out_of_memory_gets_more_and_so_do_all_like_it():
    jobs = [Task("a", uses_gpu=True), Task("b", uses_gpu=True), Task("c", (), True, "other")]
    queue = queue_of(jobs)
    for size in (1, 2, 4, 4):
        assert queue.take([Resources(True, size)], workers=1)[0].key == "a"
        queue.record(Attempt("a", fault="memory", reason="no room"), size)
    assert queue.failures == {"a": "task: no room"}
    assert queue.take([Resources(True, 4)], workers=1)[0].key == "b"
    assert queue.take([GPU], workers=1)[0].key == "c"


def test_a_killed_job_goes_alone_and_then_with_more_memory():
    queue = queue_of([Task(key) for key in "abc"])
    queue.record(Attempt(queue.take([CPU], workers=1)[0].key, 0.001))
    for job in queue.take([CPU], workers=1):
        queue.record(Attempt(job.key, fault="killed"))
    assert [job.key for job in queue.take([CPU], workers=1)] == ["b"]
    queue.record(Attempt("b", fault="killed"))
    assert queue.take([Resources(False, 2)], workers=1)[0].key == "b"


@pytest.mark.parametrize(
    ("error", "reason"),
    [(DivergedError("nan"), "DivergedError: nan"), (DamagedError("x is bad."), "x is bad.")],
)
def test_what_would_only_fail_again_has_one_attempt(error, reason):
    queue = queue_of([Task("a")])
    queue.record(failure(queue.take([CPU], workers=1)[0].key, error))
    assert queue.failures == {"a": f"task: {reason}"}


@pytest.mark.parametrize(
    ("message", "fault"),
    [
        ("CUDA out of memory. Tried to allocate 2.00 GiB", "memory"),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", "memory"),
        ("CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`", "memory"),
        ("cuDNN error: CUDNN_STATUS_ALLOC_FAILED", "memory"),
        ("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED", "memory"),
        ("Unable to find a valid cuDNN algorithm to run convolution", "memory"),
        ("CUDA error: an illegal memory access was encountered", "gpu"),
        ("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED", "gpu"),
        ("shapes cannot be multiplied", "error"),
    ],
)
def test_errors_are_told_apart(message, fault):
    assert failure("key", RuntimeError(message)).fault == fault
