"""Searches as jobs of a study."""

import pickle
from dataclasses import replace

import pytest

from gaitray import InputError
from gaitray.jobs.pausing import Pausing
from gaitray.jobs.search import search_jobs
from gaitray.planning.plan import add_job
from gaitray.report import write_report
from gaitray.store import Store
from tests.helpers import PLUGIN, perform, planned, stored, write_study

ONE_SPLIT = {"repeats": 1, "folds": 2}


def noise_search(folder, space="noise: {low: 1, high: 2000, log: true}", **request):
    (folder / "noise.yaml").write_text(space)
    return write_study(
        folder,
        include=PLUGIN,
        data={"path": "generated", "generated": {"subjects": 24, "differences": "head"}},
        backbones=[{"centroid": {"noise": 800, "search": {"space": "noise.yaml"} | request}}],
        validation=ONE_SPLIT,
    )


@pytest.fixture
def trainings(monkeypatch):
    """Each stretch of a candidate's training that is really done."""
    from gaitray.jobs.search import TrainCandidate

    done, train = [], TrainCandidate._train

    def spy(job, runner, work):
        train(job, runner, work)
        done.append((job.problem.key, work.number, work.fold, work.share))

    monkeypatch.setattr(TrainCandidate, "_train", spy)
    return done


def test_raising_trials_repeats_no_training_and_the_choice_is_refitted(tmp_path, trainings):
    perform(noise_search(tmp_path, trials=4))
    before = stored(tmp_path / "out")
    longer = perform(noise_search(tmp_path, trials=10))[0]
    assert before.items() <= stored(tmp_path / "out").items()
    assert len(trainings) == len(set(trainings))
    fresh = perform(noise_search(tmp_path, trials=10), tmp_path / "fresh")[0]
    assert longer.candidates.drop(columns="seconds").equals(
        fresh.candidates.drop(columns="seconds")
    )
    right = longer.predictions.eval("rank == 1").groupby(longer.predictions["backbone"]).mean()
    assert right["centroid"] > right["centroid-default"] + 0.05


def test_jobs_in_any_order_and_after_a_kill_give_one_search_and_repeat_nothing(tmp_path, trainings):
    plan, progress = planned(noise_search(tmp_path, trials=18))
    (_, search), jobs = plan.searches[0], {}
    add_job(jobs, search)

    def run(store, pick, most=None):
        runner, done = plan.job_runner(store), set(store.jobs())
        waiting = [job for job in jobs.values() if job.key not in done]
        for _ in waiting[:most]:
            ready = [j for j in waiting if j.key not in done and {n.key for n in j.needs} <= done]
            runner.run(ready[pick])
            done.add(ready[pick].key)

    def outcome(store):
        notes = store.notes(search.key)
        return [c | {"seconds": 0} for c in notes["candidates"]], notes["chosen"]

    run(progress.store, pick=0)
    whole = sorted(trainings)
    trainings.clear()
    for most in (40, None):
        run(Store(tmp_path / "other"), pick=-1, most=most)
    assert sorted(trainings) == whole
    assert outcome(Store(tmp_path / "other")) == outcome(progress.store)


def test_a_promoted_network_goes_on_from_its_weights_and_none_are_left_behind(tmp_path):
    (tmp_path / "space.yaml").write_text("learning_rate: {low: 1e-3, high: 1e-2}")
    cnn = {"epochs": 9, "width": 4, "dense": 16, "augmented_copies": 1, "dropout": 0.1}
    study = write_study(
        tmp_path,
        data={"path": "generated", "size": 16, "generated": {"subjects": 24}},
        backbones=[{"cnn": cnn | {"search": {"space": "space.yaml"}}}],
        validation=ONE_SPLIT,
    )
    plan, progress = planned(study)
    problem = plan.searches[0][1].problem
    problem, steps = replace(problem, folds=problem.folds[:1]), []

    def candidates(prune_after, store):
        jobs, runner = {}, plan.job_runner(store)
        runner.on_progress = steps.append
        key = add_job(jobs, search_jobs(problem, 2, prune_after, "cnn"))
        steps.clear()
        for job in jobs.values():
            runner.run(job)
        return store.notes(key)["candidates"], len(steps)

    paused, count = candidates(1 / 9, progress.store)
    straight, whole = candidates(1, Store(tmp_path / "straight"))
    assert paused[0]["signal"] == straight[0]["signal"] and paused[0]["budget"] <= 1
    assert count <= whole
    assert not [key for key in progress.store.jobs() if key.endswith("checkpoint")]


def test_a_step_that_passes_the_rung_reports_no_more_than_all_of_the_job():
    shares = []
    watch = Pausing(None, None, 1 / 9).reporter(lambda done, _: shares.append(done), lambda _: None)
    watch(0.1, None)
    watch(0.2, None)
    assert shares == pytest.approx([0.9, 1])


def test_a_search_under_occlusion_prefers_what_survives_it(tmp_path):
    """Only the head tells the classes apart, so `parts` needs it, unless it is hidden anyway."""
    (tmp_path / "space.yaml").write_text("head: {choices: [0.2]}")

    def gain(under):
        request = {"space": "space.yaml", "trials": 2, "under": under}
        study = write_study(
            tmp_path,
            data={"path": "generated", "generated": {"subjects": 24, "differences": "head"}},
            occlusions=[{"patch": {"name": "hat", "area": 0.9, "y": 0}}],
            backbones=[{"parts": {"head": 0, "search": request}}],
            validation=ONE_SPLIT,
        )
        scores = perform(study)[0].candidates.groupby("number")["score"].mean()
        return scores[1] - scores[0]

    clean, hidden, block = gain("clean"), gain("hat"), gain("block")
    assert clean > hidden + 0.1
    assert gain(["clean", "block"]) == pytest.approx((clean + block) / 2)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"backbones": [{"knn": {"search": {"under": ["blok"]}}}]}, "Did you mean 'block'"),
        ({"restoration": {"methods": [{"linear": {"search": {"under": "head"}}}]}}, "remove it"),
        ({"backbones": [{"knn": {"search": {"prune_after": 0}}}]}, "prune_after"),
    ],
)
def test_mistakes_in_a_search_are_named(tmp_path, changes, expected):
    with pytest.raises(InputError, match=expected):
        planned(write_study(tmp_path, occlusions=["head"], **changes))


def test_a_job_is_sent_without_the_rest_of_its_search(tmp_path):
    def size(trials):
        study = write_study(tmp_path, backbones=[{"knn": {"search": {"trials": trials}}}])
        jobs = planned(study)[0].jobs.values()
        return len(pickle.dumps([job for job in jobs if job.kind == "candidate"][-1]))

    assert size(200) < 1.1 * size(2)


def test_a_search_on_subjects_set_aside_is_reported(tmp_path):
    study = noise_search(tmp_path, trials=2)
    study.write_text(study.read_text().replace("repeats: 1", "repeats: 1\n  search_subjects: 10"))
    write_report(perform(study)[0])
    assert "centroid, gender (set-aside)" in (tmp_path / "out/report.html").read_text()
