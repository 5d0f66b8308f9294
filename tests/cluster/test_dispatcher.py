from types import SimpleNamespace

import pytest

from gaitray.cluster.backlog import Backlog, Outcome, Shape
from gaitray.cluster.crew import Crew, Seat
from gaitray.cluster.dispatcher import Dispatcher
from gaitray.cluster.nodes import Node
from tests.cluster.test_backlog import Task


@pytest.fixture
def finish():
    """Reports a job's end on node `a` or `b`, and returns the nodes that are then in use."""
    both = {name: Node(name, name, cpus=1, gpus=0) for name in "ab"}
    nodes, crew = SimpleNamespace(usable=dict(both)), Crew(Backlog([Task(k) for k in "0123456789"]))
    crew.backlog.take = lambda *_: []  # the test deals the jobs
    dispatcher = Dispatcher(crew, nodes, None, print, print)

    def finish(node, keys, fault="error"):
        crew.seats["trial"] = Seat(both[node], Shape(False), holding=list(keys))
        outcomes = [Outcome(key, fault=fault) for key in keys]
        dispatcher.on_trial_result(None, SimpleNamespace(trial_id="trial"), {"outcomes": outcomes})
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
