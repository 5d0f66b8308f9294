import pytest

from gaitray.planning.schedule import wall_seconds
from tests.cluster.test_queue import Task


@pytest.mark.parametrize(("workers", "wall"), [(1, 150), (2, 120), (32, 110)])
def test_scores_wait_for_their_fit_however_many_workers_there_are(workers, wall):
    fit = Task("fit", (Task("stored"),))
    jobs = [fit, Task("other"), *(Task(f"score{n}", (fit,)) for n in range(4))]
    seconds = {job.key: 10 for job in jobs} | {fit.key: 100}
    assert wall_seconds(jobs, seconds, workers) == wall
