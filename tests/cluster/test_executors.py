"""Both executors tell the same story of a study."""

import pytest

from gaitray.cluster.events import Done, Failed, Progressed, Started
from gaitray.cluster.executor import run_in_process
from gaitray.cluster.ray_tune import TuneExecutor
from tests.helpers import PLUGIN, planned, write_study


@pytest.mark.parametrize("executor", [run_in_process, TuneExecutor(workers=2)])
def test_each_job_starts_and_then_ends(tmp_path, executor):
    backbones = [{"centroid": {"step_seconds": 0.3}}, {"centroid": {"name": "nan", "noise": 999}}]
    validation = {"folds": 2, "repeats": 1}
    study = write_study(tmp_path, include=PLUGIN, backbones=backbones, validation=validation)
    (plan, progress), events = planned(study), []
    executor(list(plan.jobs.values()), plan.job_runner(progress.store), events.append)
    stories = {}
    for key, job in plan.jobs.items():
        kinds = (type(event) for event in events if getattr(event, "key", "") == key)
        stories.setdefault(job.title, set()).add(tuple(dict.fromkeys(kinds)))
    assert stories == {
        "fit centroid": {(Started, Progressed, Done)},
        "score centroid": {(Started, Done)},
        "fit nan": {(Started, Failed)},
        "score nan": {(Failed,)},
    }
    assert {e.key for e in events if isinstance(e, Done)} == set(progress.store.jobs())
