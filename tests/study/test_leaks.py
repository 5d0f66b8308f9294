"""Nothing learned from a test subject touches that subject's score."""

import zlib

import numpy as np
import pandas as pd
import pytest

from gaitray.classifiers import BACKBONES
from gaitray.jobs.restore import Restore
from gaitray.jobs.runner import JobRunner
from gaitray.jobs.samples import Samples
from gaitray.occlusion import KINDS
from gaitray.planning.plan import add_job
from gaitray.restorers import RESTORERS
from tests.helpers import PLUGIN, balanced_accuracy, perform, planned, write_geis, write_study

TWO_WALKS = {"sequence": ["walk-1", "walk-2"]}


@pytest.mark.parametrize("set_aside", [0, 6])
def test_no_test_subject_reaches_any_fitting(tmp_path, monkeypatch, set_aside):
    """Each image is stamped with its subject, where no occlusion reaches, and every call of `fit`
    is watched: for classifiers, restorers, and the candidates of both kinds of search."""
    (tmp_path / "noise.yaml").write_text("noise: {low: 1, high: 9}")
    (tmp_path / "share.yaml").write_text("share: {low: 0.5, high: 1}")
    study = write_study(
        tmp_path,
        include=PLUGIN,
        occlusions=["topC"],
        mixed=["topB", "topD"],
        restoration={
            "modes": ["none", "specific", "general"],
            "methods": [{"fill": {"search": {"space": "share.yaml", "trials": 2}}}],
        },
        backbones=[{"centroid": {"search": {"space": "noise.yaml", "trials": 2}}}],
        train_on=["clean", "matched", "mixed"],
        validation={"folds": 3, "repeats": 1, "search_subjects": set_aside},
    )
    plan, progress = planned(study)
    dataset = plan.cohort.dataset
    subject = pd.factorize(dataset.table["subject"])[0] + 1
    dataset.images[:, 0, 0] = subject
    fitted_on = []

    for choice in (plan.study.backbones["centroid"], plan.study.restorers["fill"]):
        real = type(choice.model).fit

        def spy(model, images, *rest, fit=real):
            fitted_on.append(set(images[:, 0, 0]))
            return fit(model, images, *rest)

        monkeypatch.setattr(type(choice.model), "fit", spy)

    runner, learned = plan.job_runner(progress.store), {}
    for key, job in plan.jobs.items():
        fitted_on.clear()
        runner.run(job)
        learned[key] = set().union(*fitted_on, *(learned[need.key] for need in job.needs))

    aside = set(subject[plan.cohort.splits.set_aside])
    assert len(aside) == set_aside
    for scores in plan.scores.values():
        for number, key in scores:
            split = plan.cohort.splits.splits[number]
            assert set(subject[split.train]) <= learned[key] <= set(subject[split.train]) | aside
            assert not learned[key] & set(subject[split.test])
            assert not aside & set(subject[np.r_[split.train, split.test]])


@pytest.mark.parametrize(("cross_fit", "overlaps"), [(2, False), (1, True)])
def test_matched_training_images_come_from_restorers_that_never_saw_them(
    tmp_path, cross_fit, overlaps
):
    restoration = {"modes": ["specific"], "methods": ["mean"], "cross_fit": cross_fit}
    plan, _ = planned(
        write_study(tmp_path, occlusions=["topB"], restoration=restoration, train_on=["matched"])
    )
    subject = plan.cohort.dataset.table["subject"].to_numpy()
    inner = [j for j in plan.jobs.values() if isinstance(j, Restore) and not j.measured]
    assert len(inner) == 6 * cross_fit
    for job in inner:
        assert bool(set(subject[job.train.index]) & set(subject[job.targets.index])) == overlaps


def shuffled_labels(folder, columns=8):
    table = write_geis(folder, subjects=60)
    gender = table.groupby("subject")["gender"].first()
    tasks = [f"shuffled{n}" for n in range(columns)]
    for seed, task in enumerate(tasks):
        shuffled = np.random.default_rng(seed).permutation(gender.tolist())
        table[task] = table["subject"].map(dict(zip(gender.index, shuffled, strict=True)))
    table.to_csv(folder / "manifest.csv", index=False)
    return tasks


def test_shuffled_labels_score_at_chance_unless_split_by_image(tmp_path):
    results, _ = perform(
        write_study(
            tmp_path,
            data={"path": "data", "size": 32},
            tasks=shuffled_labels(tmp_path / "data"),
            backbones=[{"knn": {"neighbours": 1}}],
            validation={"protocol": ["subjects", "images"], "repeats": 2},
        )
    )
    scores = results.predictions.groupby("protocol").apply(balanced_accuracy)
    print(scores)
    assert scores["subjects"] == pytest.approx(0.5, abs=0.05)
    assert scores["images"] > 0.8


def test_a_large_search_flatters_its_inner_score_but_not_the_result(tmp_path):
    (tmp_path / "noise.yaml").write_text("noise: {low: 20, high: 300}")
    results, _ = perform(
        write_study(
            tmp_path,
            include=PLUGIN,
            data={"path": "data", "size": 16},
            tasks=shuffled_labels(tmp_path / "data", columns=6),
            backbones=[{"centroid": {"search": {"space": "noise.yaml", "trials": 30}}}],
            validation={"repeats": 1},
        )
    )
    tested = balanced_accuracy(results.predictions.query("backbone == 'centroid'"))
    complete = results.candidates.query("state == 'complete'")
    inner = complete.groupby(["scope", "fold"])["score"].max().mean()
    print(f"test {tested:.3f}, best inner {inner:.3f}")
    assert tested == pytest.approx(0.5, abs=0.05)
    assert inner > 0.55 > tested


def test_no_test_subjects_frames_reach_any_fitting(tmp_path, monkeypatch):
    """As above, for all that reads frames. A stamp would not outlive a crop, so here every test
    subject's pixels are changed, and nothing that a `fit` is given may change with them."""
    (tmp_path / "rate.yaml").write_text("learning_rate: {low: 0.001, high: 0.01}")
    in_time = [name for name, kind in KINDS.items() if kind.reads_frames]
    search = {"space": "rate.yaml", "trials": 2, "under": ["clean", "crowd"]}
    study = write_study(
        tmp_path,
        data={"path": "generated", "size": 16, "generated": {"subjects": 12}, "where": TWO_WALKS},
        occlusions=[*in_time, "topB"],
        mixed=in_time,
        restoration={
            "modes": ["none", "general"],
            "methods": [{"temporal": {"search": {"trials": 2}}}],
        },
        backbones=["knn", {"gaitbase": {"search": search}}],
        train_on=["clean", "matched", "mixed"],
        validation={"folds": 2, "repeats": 1},
    )
    given = []

    def spy(result):
        def fit(model, inputs, *rest):
            given.append(zlib.crc32(b"".join(one.tobytes() for one in inputs)))
            return result(inputs, *rest)

        return fit

    def blind(model, weights, context):
        return lambda inputs: np.full((len(inputs), 2), 0.5)

    for backbone in BACKBONES["gaitbase"], BACKBONES["knn"]:
        monkeypatch.setattr(backbone, "fit", spy(lambda *_: {}))
        monkeypatch.setattr(backbone, "predictor", blind)
    monkeypatch.setattr(RESTORERS["temporal"], "fit", spy(RESTORERS["mean"]().fit))

    def fitted(side):
        plan, progress = planned(study, tmp_path / f"out-{side}")
        dataset, jobs = plan.cohort.dataset, {}
        walks = list(dataset.walks)
        for row in getattr(plan.cohort.splits.splits[0], side, ()):
            dataset.images[row], walks[row] = dataset.images[row, :, ::-1], walks[row].mirrored()
        runner = JobRunner(Samples(dataset.images, tuple(walks)), {}, progress.store)
        for [(_, key), _] in plan.scores.values():
            add_job(jobs, plan.jobs[key])
        given.clear()
        for job in jobs.values():
            runner.run(job)
        return np.array(given)

    unchanged = fitted("neither")
    assert len(unchanged) > 50 and (fitted("test") == unchanged).all()
    assert (fitted("train") != unchanged).all()
