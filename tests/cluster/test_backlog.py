from dataclasses import dataclass, replace

from hypothesis import example, given
from hypothesis import strategies as st

from gaitray.cluster.backlog import ATTEMPTS, Backlog, Outcome, Shape
from gaitray.cluster.crew import Crew
from gaitray.cluster.nodes import Node

CPU, GPU = Shape(False), Shape(True)


@dataclass
class Task:
    key: str
    needs: tuple = ()
    uses_gpu: bool = False
    title: str = "task"
    is_light: bool = False


@example([[], [0], [0, 1], [1, 2], [0]], {2})
@given(st.lists(st.lists(st.integers(0, 30), max_size=3), max_size=30), st.sets(st.integers(0, 30)))
def test_each_job_runs_after_its_needs_and_a_failure_takes_only_its_dependents(graph, broken):
    jobs, doomed = [], set()
    for number, needs in enumerate(graph):
        jobs.append(Task(str(number), tuple(jobs[n] for n in set(needs) if n < number)))
        if number in broken or any(need.key in doomed for need in jobs[-1].needs):
            doomed.add(str(number))
    backlog, done, tries = Backlog(jobs), [], []
    while bundle := backlog.take([CPU], workers=2):
        assert all(need.key in done for job in bundle for need in job.needs)
        for job in bundle:
            fails = int(job.key) in broken
            (tries if fails else done).append(job.key)
            backlog.settle(Outcome(job.key, 0.1, "error" if fails else ""))
    assert not backlog.open and set(backlog.failures) == doomed
    assert sorted(done) == sorted(job.key for job in jobs if job.key not in doomed)
    assert all(tries.count(key) == ATTEMPTS for key in tries)


def test_tiny_jobs_are_bundled_once_they_are_known_to_be_tiny():
    backlog = Backlog([Task(str(n)) for n in range(100)])
    [first] = backlog.take([CPU], workers=2)
    backlog.settle(Outcome(first.key, 0.125))
    assert len(backlog.take([CPU], workers=2)) == 8
    assert backlog.seconds_left() == 99 * 0.125


def test_time_left_does_not_take_unseen_scores_for_fits():
    scores = [Task(f"s{n}", title="score", is_light=True) for n in range(100)]
    backlog = Backlog([Task("a"), Task("b"), Task("c", title="other"), *scores])
    backlog.settle(Outcome("a", 60))
    assert backlog.seconds_left() == 120


def test_a_job_out_of_memory_gets_more_room():
    backlog = Backlog([Task("a", uses_gpu=True)])
    for room in (1, 2, 4, 4):
        assert backlog.take([Shape(True, room)], workers=1)
        backlog.settle(Outcome("a", fault="memory", reason="no room"))
    assert backlog.failures == {"a": "task: no room"}


def staffed(crew, nodes):
    while seat := crew.vacancy(nodes):
        crew.seats[str(len(crew.seats))] = seat
    return crew


def seats(nodes, **limits):
    crew = Crew(Backlog([Task(str(n), uses_gpu=n % 2 == 0) for n in range(100)]), **limits)
    return [seat.shape for seat in staffed(crew, nodes).seats.values()]


def test_gpus_are_shared_and_other_models_run_beside_them():
    assert seats([Node("a", "a", cpus=16, gpus=2)]) == [GPU] * 8 + [CPU] * 8
    assert seats([Node("a", "a", cpus=4, gpus=2)]) == [GPU] * 3 + [CPU]
    assert seats([Node("a", "a", cpus=16, gpus=2)], most_gpus=1).count(GPU) == 4
    assert seats([Node("a", "a", cpus=4, gpus=2)], most_gpus=0) == [CPU] * 4
    assert seats([Node("a", "a", cpus=4, gpus=0)], most_workers=3) == [CPU] * 3


def test_cores_are_kept_for_gpus_only_while_they_have_work():
    node, first = Node("a", "a", cpus=8, gpus=2), Task("first")
    waiting = [Task(f"gpu{n}", (first,), uses_gpu=True) for n in range(3)]
    crew = Crew(Backlog([first, *waiting, *(Task(str(n)) for n in range(50))]))
    staffed(crew, [node])
    assert len(crew.seats) == 8 and not crew.is_surplus(crew.seats["0"])
    crew.backlog.settle(Outcome("first"))
    crew.seats = dict(list(crew.seats.items())[:6])
    assert crew.is_surplus(crew.seats["0"])
    del crew.seats["0"]
    assert not crew.is_surplus(crew.seats["1"]) and crew.vacancy([node]).shape == GPU


def test_a_worker_that_cannot_start_is_sought_on_another_node():
    nodes = [Node(name, name, cpus=4, gpus=0) for name in "ab"]
    crew = Crew(Backlog([Task("only")]), most_workers=1)
    crew.seats["0"] = crew.vacancy(nodes)
    assert crew.vacancy(nodes) is None
    crew.seats["0"].last_busy -= 61
    assert crew.vacancy(nodes).node != crew.seats["0"].node


def test_jobs_go_in_the_plans_order_and_are_shared_among_the_workers():
    backlog = Backlog([Task(key) for key in "zyxwvut"])
    backlog.settle(Outcome(backlog.take([CPU], workers=3)[0].key, 0.001))
    assert [job.key for job in backlog.take([CPU], workers=3)] == ["y", "x"]


def test_a_lost_job_goes_alone_and_then_with_more_room_and_a_diverged_one_is_not_retried():
    backlog = Backlog([Task(key) for key in "abcd"])
    backlog.settle(Outcome(backlog.take([CPU], workers=1)[0].key, 0.001))
    assert len(backlog.take([CPU], workers=1)) == 3
    for key, fault in zip("bcd", ("lost", "lost", "diverged"), strict=True):
        backlog.settle(Outcome(key, fault=fault))
    assert [job.key for job in backlog.take([CPU], workers=1)] == ["b"]
    assert list(backlog.failures) == ["d"]
    backlog.settle(Outcome("b", fault="lost"))
    seat = Crew(backlog).vacancy([Node("a", "a", cpus=4, gpus=0)])
    assert seat.cpus == 2 and backlog.take([seat.shape], workers=1)[0].key == "b"


def test_workers_are_spread_over_the_nodes_and_never_outnumber_the_jobs():
    crew = staffed(Crew(Backlog([Task("1"), Task("2")])), [Node(n, n, 4, 0) for n in "abc"])
    assert [seat.node.id for seat in crew.seats.values()] == ["a", "b"]


def test_networks_wait_for_a_gpu_once_there_has_been_one():
    crew = Crew(Backlog([Task("network", uses_gpu=True)]))
    assert crew.vacancy([Node("a", "a", cpus=1, gpus=1)]).shape == GPU
    assert crew.vacancy([Node("b", "b", cpus=1, gpus=0)]) is None


def test_an_idle_worker_leaves_after_a_while_or_when_its_core_is_needed():
    first = Task("first")
    backlog = Backlog([first, Task("second", (first,), uses_gpu=True)])
    crew = staffed(Crew(backlog), [Node("a", "a", cpus=1, gpus=1)])
    [seat] = crew.seats.values()
    backlog.take([CPU], workers=1)
    assert not crew.should_leave(seat)
    assert crew.should_leave(replace(seat, last_busy=seat.last_busy - 31))
    backlog.settle(Outcome("first"))
    assert crew.should_leave(seat)
