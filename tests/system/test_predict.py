import shutil
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import gaitray as api
from gaitray import InputError, data
from gaitray.images import write_png
from gaitray.occlusion import FAMILIES, hide
from gaitray.restorers import RESTORERS
from gaitray.results.folder import OutputFolder
from gaitray.workflows import predict as predictor
from gaitray.workflows.execute import Tally
from tests.helpers import GAITRAY, PLUGIN, gaitray, manual_code, planned, write_geis, write_study
from tests.study.test_identification import EXTRACTOR


def old_and_new(folder, **changes):
    table = write_geis(folder / "data", subjects=24)
    new = pd.factorize(table["subject"])[0] % 3 == 0
    table[~new].to_csv(folder / "data/old.csv", index=False)
    pd.concat([table[new], table[~new][:2]]).to_csv(folder / "data/new.csv", index=False)
    usual = {
        "data": {"path": "data/old.csv", "size": 32},
        "backbones": [{"knn": {"neighbours": 1}}],
    }
    return write_study(folder, **usual | changes)


def nearest(folder, column, images):
    old = data.load(folder / "data/old.csv", size=32)
    model = KNeighborsClassifier(1).fit(old.images.reshape(-1, 1024) / 255, old.table[column])
    return list(model.predict(images.reshape(-1, 1024) / 255))


def new_images(folder):
    return data.load(folder / "data/new.csv", size=32).images


def write_loose(folder, images):
    for number, image in enumerate(images):
        write_png(folder / f"walker {chr(97 + number)}.png", image)
    return folder


@pytest.fixture
def ran(tmp_path, monkeypatch):
    """Jobs run in this process, without Ray, and are listed here."""
    ran = []

    def execute(plan, keys, store, *_):
        runner = plan.job_runner(store)
        for key in keys:
            runner.run(plan.jobs[key])
            ran.append((plan.jobs[key], runner))
        return Tally()

    monkeypatch.setattr(predictor, "execute", execute)
    monkeypatch.chdir(tmp_path)
    return ran


def test_a_cell_is_fitted_on_everyone_and_scores_only_strangers(tmp_path):
    study = old_and_new(tmp_path, validation={"search_subjects": 4})
    arguments = ["task=gender", "data/new.csv", "found.csv", "--workers", 1]
    output = gaitray("predict", study, *arguments, cwd=tmp_path)
    found = pd.read_csv(tmp_path / "found.csv")
    assert list(found["predicted"]) == nearest(tmp_path, "gender", new_images(tmp_path))
    accuracy = found.query("scored").eval("label == predicted").mean()
    assert "(the image is in the study): 2" in output and f"\naccuracy: {accuracy:.1%}" in output


def test_the_command_needs_no_ray_once_the_cell_is_fitted(tmp_path, ran):
    study = old_and_new(tmp_path, occlusions=["topB"], restoration={"methods": ["linear"]})
    cell, loose = (
        "occlusion=topB,mode=specific",
        write_loose(tmp_path / "a", new_images(tmp_path)[:3]),
    )
    wanted = api.predict(study, cell, loose, occlude=True).table["predicted"]
    watched = [sys.executable, "-X", "importtime", *GAITRAY[1:]]
    arguments = [study, cell, loose / "walker c.png", "found.csv", "--occlude"]
    assert " ray\n" not in gaitray("predict", *arguments, program=watched)
    assert list(pd.read_csv("found.csv")["predicted"]) == [wanted[2]]


@pytest.mark.parametrize(
    "method",
    [
        {"mean": {}},
        {"linear": {}},
        {"gan": {"steps": 3, "size": 32, "width": 4}},
        {
            "best": {"steps": 3, "size": 16, "width": 4}
        },  # smaller than the data: it holds a `linear`
    ],
    ids=lambda method: next(iter(method)),
)
def test_a_restorer_is_fitted_once_and_restores_as_if_fitted_anew(
    tmp_path, ran, monkeypatch, method
):
    study = old_and_new(tmp_path, occlusions=["topB"], restoration={"methods": [method]})
    kind, fits = RESTORERS[next(iter(method))], []
    monkeypatch.setattr(
        kind, "learn", lambda *given, real=kind.learn: fits.append(1) or real(*given)
    )
    loose = write_loose(tmp_path / "loose", new_images(tmp_path)[:3])
    for new in (loose, loose, loose / "walker c.png"):
        api.predict(study, "occlusion=topB,mode=specific", new, occlude=True)
    assert len(fits) == 1 and [job.kind for job, _ in ran].count("fit") == 2  # and the classifier
    restore, runner = ran[-2]
    anew = replace(restore, fit=None).run(runner).arrays["0/images"]
    np.testing.assert_array_equal(runner.output(restore).arrays["0/images"], anew)
    assert len(fits) == 2


def test_a_subclass_that_replaces_fit_is_not_restored_by_its_base(tmp_path, ran):
    (tmp_path / "mine.py").write_text(
        "from gaitray.restorers import RESTORERS as BUILT_IN\n"
        "class Grey(BUILT_IN['mean']):\n"
        "    def fit(self, images, occlusions, context):\n"
        "        return lambda occluded, masks: occluded * 0 + 7\n"
        "RESTORERS = {'grey': Grey}\n"
    )
    restoration = {"methods": ["grey"]}
    study = old_and_new(tmp_path, include="mine.py", occlusions=["topB"], restoration=restoration)
    api.predict(study, "occlusion=topB,mode=specific", "data/new.csv", occlude=True)
    score, runner = ran[-1]
    assert (score.inputs.images(runner) == 7).all()


def test_only_the_new_images_have_their_features_extracted(tmp_path, ran):
    (tmp_path / "halves.py").write_text(EXTRACTOR)
    study = old_and_new(tmp_path, include="halves.py", backbones=["halves"])
    api.predict(study, "backbone=halves", write_loose(tmp_path / "a", new_images(tmp_path)[:1]))
    assert {len(job.inputs.rows.index) for job in ran[-1][0].inputs.extracts} == {1}


def test_a_moved_folder_predicts_loose_images_and_fits_once(tmp_path, ran):
    study = old_and_new(tmp_path)
    OutputFolder(tmp_path / "out").save(planned(study)[1].index)
    images = new_images(tmp_path)[::6]
    loose, wanted = write_loose(tmp_path / "loose", images), nearest(tmp_path, "gender", images)
    found = api.predict("out", pd.Series({"task": "gender"}), loose)
    assert list(found.table["predicted"]) == wanted and not found.scores
    shutil.move("out", "moved")
    found = api.predict("moved", "backbone=knn", loose / "walker b.png")
    assert found.table[["sample", "predicted"]].to_numpy().tolist() == [["walker b", wanted[1]]]
    assert [job.kind for job, _ in ran] == ["fit", "score", "score"]
    with pytest.raises(InputError, match="Did you mean 'knn'"):
        api.predict("moved", "backbone=kmn", loose)
    old_and_new(tmp_path, backbones=["knn"])
    with pytest.raises(InputError, match="has moved or changed since it ran"):
        api.predict("moved", "backbone=knn", loose)


def test_a_number_is_predicted_and_scored(tmp_path, ran):
    study = old_and_new(tmp_path, tasks=[{"height": "number"}])
    for name in ("old", "new"):
        table = pd.read_csv(tmp_path / f"data/{name}.csv")
        height = 150 + table["subject"].str[1:].astype(int)
        table.assign(height=height).to_csv(tmp_path / f"data/{name}.csv", index=False)
    found = api.predict(study, "task=height", "data/new.csv")
    wanted = np.array(nearest(tmp_path, "height", new_images(tmp_path)), float)
    np.testing.assert_allclose(found.table["predicted"], wanted, rtol=1e-6)
    scored = found.table[found.table["scored"]]
    errors = (scored["label"] - scored["predicted"]).abs().groupby(scored["subject"]).mean()
    assert len(scored) == len(wanted) - 2 and found.scores == {"mae": pytest.approx(errors.mean())}
    assert f"mae: {errors.mean():.3g}"[:8] in str(found)


def test_the_example_of_the_manual(tmp_path, ran):
    study = old_and_new(tmp_path, backbones=[{"knn": {"name": "cnn", "neighbours": 1}}])
    OutputFolder(tmp_path / "runs/study").save(planned(study)[1].index)
    images = new_images(tmp_path)[:2]
    write_loose(tmp_path / "new-geis", images)
    (tmp_path / "new.csv").write_text("Subject,Sex\nwalker a,M\nwalker b,M\n")
    code = manual_code("predict.md")
    exec(code.replace(".xlsx", ".csv"), names := {})
    assert (
        names["found"].scores["accuracy"] == nearest(tmp_path, "gender", images).count("male") / 2
    )


def test_only_known_classes_of_unknown_subjects_are_scored(tmp_path, ran):
    study = old_and_new(tmp_path, tasks=["age"])
    table = pd.read_csv("data/new.csv")[:-2]
    first, second, third, *_ = table["subject"].unique()
    table.loc[table["subject"] == second, "age"] = "baby"
    table.loc[table["subject"] == third, "age"] = None
    table["subject"] = table["subject"].replace(
        first, pd.read_csv("data/old.csv").subject[0].upper()
    )
    table = table.drop(table.index[-4:])  # so that a subject's weight is not that of its images
    table.assign(age=table["age"].str.upper()).to_csv("data/new.csv", index=False)
    found = api.predict(study, "task=age", "data/new.csv")
    assert list(found.table.groupby("subject", sort=False)["why_not"].first()[:4]) == [
        "the subject is in the study",
        "the label is none of adult, child, senior",
        "no label",
        "",
    ]
    right = (table["age"] == nearest(tmp_path, "age", new_images(tmp_path)))[
        found.table.scored.values
    ]
    by_subject = right.groupby([table["age"], table["subject"]]).mean()
    wanted = {"accuracy": by_subject, "balanced_accuracy": by_subject.groupby("age").mean()}
    assert found.scores == pytest.approx({name: shares.mean() for name, shares in wanted.items()})


@pytest.mark.parametrize(("family", "name"), [("block", "leftB"), ("component", "rc")])
def test_images_that_come_occluded_are_restored_as_they_are(tmp_path, ran, family, name):
    """With `rc` hidden, a walker seems to face the other way."""
    study = old_and_new(tmp_path, occlusions=[name], restoration={"methods": ["mean"]})
    clean = new_images(tmp_path)[:24]
    hidden = hide(clean, FAMILIES[family][name].masks(clean))

    def seen_by_classifier(folder, occlude):
        api.predict(study, f"occlusion={name},mode=specific", folder, occlude=occlude)
        score, runner = ran[-1]
        return score.inputs.images(runner).astype(float)

    restored = seen_by_classifier(write_loose(tmp_path / "hidden", hidden), occlude=False)
    assert (restored[hidden > 0] == hidden[hidden > 0]).all()
    simulated = seen_by_classifier(write_loose(tmp_path / "clean", clean), occlude=True)
    assert abs(restored - simulated).mean() < 0.2 * abs(hidden - simulated).mean()


def test_a_tuned_and_matched_cell_predicts_a_gei_alike_in_any_company(tmp_path, ran):
    (tmp_path / "noise.yaml").write_text("noise: {low: 1, high: 9}")
    study = old_and_new(
        tmp_path,
        include=PLUGIN,
        occlusions=["topB"],
        restoration={"methods": [{"fill": {"noise": 30}}]},
        backbones=[{"centroid": {"search": {"space": "noise.yaml", "trials": 2}}}],
        train_on=["matched"],
    )
    cell = "backbone=centroid,occlusion=topB,mode=specific"
    loose = write_loose(tmp_path / "loose", new_images(tmp_path)[:3])
    together = api.predict(study, cell, loose, occlude=True).table["p_male"]
    assert [job.kind for job, _ in ran].count("search") == 1
    ran.clear()
    alone = api.predict(study, cell, loose / "walker c.png", occlude=True).table["p_male"]
    assert [job.kind for job, _ in ran] == ["restore", "score"]
    np.testing.assert_array_equal(alone, together[2:])


@pytest.mark.parametrize("set_aside", [0, 4])
def test_identity_enrols_every_walk_of_the_study(tmp_path, ran, set_aside):
    table = write_geis(tmp_path / "data", subjects=12)
    enrolled = table["sequence"].isin(["walk-1", "walk-2"]) & (table["subject"] != "g12")
    table[enrolled].to_csv("data/old.csv", index=False)
    table[table["sequence"] == "walk-3"].to_csv("data/new.csv", index=False)
    (tmp_path / "mine.yaml").write_text(
        "galleries: [{name: a, walks: walk-1, probes: {b: walk-2}}]"
    )
    (tmp_path / "space.yaml").write_text("weighting: {choices: [uniform, distance]}")
    study = write_study(
        tmp_path,
        data={"path": "data/old.csv", "size": 32},
        tasks=["identity"],
        backbones=[
            {
                "knn": {"neighbours": 1}
                | ({"search": {"space": "space.yaml", "trials": 2}} if set_aside else {})
            }
        ],
        validation={"protocol": "mine.yaml", "search_subjects": set_aside},
    )
    found = api.predict(study, "backbone=knn", "data/new.csv").table
    assert list(found["predicted"]) == nearest(tmp_path, "subject", new_images(tmp_path))
    assert list(found.query("not scored")["subject"]) == ["g12"]
    assert {job.key for job, _ in ran if job.kind == "search"} <= planned(study)[0].jobs.keys()
