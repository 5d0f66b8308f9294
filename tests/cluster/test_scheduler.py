from types import SimpleNamespace

import pytest

from gaitray.cluster.attempt import Attempt
from gaitray.cluster.nodes import Node
from gaitray.cluster.pool import WorkerPool, WorkerState
from gaitray.cluster.queue import Resources
from gaitray.cluster.scheduler import JobScheduler
from tests.cluster.test_queue import Task, queue_of


@pytest.fixture
def finish():
    """Reports a job's end on node `a` or `b`, and returns the nodes that are then in use."""
    both = {name: Node(name, name, cpus=1, gpus=0) for name in "ab"}
    nodes, pool = (
        SimpleNamespace(usable=dict(both)),
        WorkerPool(queue_of([Task(k) for k in "0123456789"])),
    )
    pool.queue.take = lambda *_: []  # the test deals the jobs
    scheduler = JobScheduler(pool, nodes, None)

    def finish(node, keys, fault="error"):
        pool.workers["trial"] = WorkerState(both[node], Resources(False), holding=list(keys))
        attempts = [Attempt(key, fault=fault) for key in keys]
        scheduler.on_trial_result(None, SimpleNamespace(trial_id="trial"), {"attempts": attempts})
        return "".join(sorted(nodes.usable))

    return finish


def test_a_node_is_dropped_when_three_jobs_in_a_row_fail_there(finish):
    assert finish("a", "123") == "ab"  # no job like them has worked yet
    finish("b", "0", fault="")
    finish("a", "45")
    finish("a", "9", fault="")
    assert finish("a", "67") == "ab"
    assert finish("a", "8") == "b"
    assert finish("b", "123") == "b"  # never the last


def test_jobs_that_fail_everywhere_do_not_cost_the_cluster_its_nodes(finish):
    finish("b", "0", fault="")
    assert finish("a", "123") == "b"
    assert finish("b", "123") == "ab"
    assert finish("a", "123") == "ab"
