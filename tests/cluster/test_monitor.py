from types import SimpleNamespace

import pytest

from gaitray.cluster.events import Done, Progressed, Started
from gaitray.display import Display
from gaitray.results.activity import read_activity, write_activity
from gaitray.workflows import monitor
from tests.cluster.test_queue import Task


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now, time=monitor.time.time)
    monkeypatch.setattr(monitor, "time", clock)
    return clock


def test_time_left_does_not_take_unseen_scores_for_fits(tmp_path, clock):
    scores = [Task(f"s{n}", title="score", is_light=True) for n in range(100)]
    jobs = [Task("a"), Task("b"), Task("c", title="other"), *scores]
    listen = monitor.Monitor(jobs, tmp_path, Display(), debug=False)
    listen(Done("a", 60))
    listen(Started("b", "task", "here"))
    assert listen.activity().seconds_left == 120


def test_a_first_long_fit_gives_the_time_left_until_its_run_is_killed(tmp_path, clock):
    listen = monitor.Monitor([Task("a"), Task("b")], tmp_path, Display(), debug=False)
    listen(Started("a", "task", "node1, GPU 0"))
    listen(Progressed("a", 0.25))
    clock.now = 600
    write_activity(tmp_path, activity := listen.activity())
    assert str(read_activity(tmp_path)) == (
        "Running now: 1 job, about 70 min left\n  task on node1, GPU 0 for 10 min, 25% trained"
    )
    write_activity(tmp_path, activity.model_copy(update={"time": activity.time - 60}))
    assert read_activity(tmp_path) is None


def test_of_a_workers_bundle_only_the_last_job_to_start_is_running(tmp_path, clock):
    listen = monitor.Monitor([Task(str(n)) for n in range(101)], tmp_path, Display(), debug=False)
    listen(Done("100", 1))
    for n in range(50):
        listen(Started(str(n), "task", "here", worker=str(n % 2)))
    assert (len(listen.activity().running), listen.activity().seconds_left) == (2, 50)
