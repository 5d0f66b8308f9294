"""Numbers, fixed splits, test data and seeds, from the study file to the predictions."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

from gaitray.data.generated import generate
from gaitray.errors import InputError
from gaitray.images import write_png
from gaitray.jobs import ranking
from gaitray.planning import split_jobs
from gaitray.results import predictions as writer
from tests.helpers import SMALL, perform, planned, predictions, write_geis, write_study

IDS = [f"g{number:02}" for number in range(1, 25)]
TRAIN, TEST = IDS[:14], IDS[14:]
FOREST = {"forest": {"trees": 3}}
OTHER = {"path": "generated", "generated": {"subjects": 12, "seed": 1}}
WALKS = "galleries: [{name: a, walks: [walk-1, walk-2], probes: {b: [walk-3, walk-4]}}]\n"


def sides(study):
    cohort = planned(study)[0].cohort
    [split] = cohort.splits.splits
    subject = cohort.dataset.table["subject"]
    return sorted(set(subject[split.train])), sorted(set(subject[split.test]))


def own_data(folder, **columns):
    table = write_geis(folder / "data")
    table.assign(**{name: table["subject"].map(of) for name, of in columns.items()}).to_csv(
        folder / "data/manifest.csv", index=False
    )
    return {"path": "data", "size": 32}


@pytest.mark.parametrize("tasks", [["age_years"], ["gender", "Age (years)"]])
def test_numbers_are_those_of_scikit_learn(tasks, tmp_path):
    results, _ = perform(write_study(tmp_path, tasks=tasks))
    data = generate(32, subjects=24)
    table, pixels = data.table, data.images.reshape(len(data.images), -1).astype(float)
    years = table["age_years"].astype(float)
    found = results.predictions.query("task == 'age_years'")
    for _, rows in found.groupby(["repeat", "fold"]):
        test = table["sample"].isin(rows["sample"])
        expected = KNeighborsRegressor().fit(pixels[~test], years[~test]).predict(pixels[test])
        np.testing.assert_allclose(rows["predicted"].astype(float), expected, atol=1e-4)
        assert rows["label"].astype(float).tolist() == years[test].tolist()
        people = years[~test].groupby(table["subject"]).first().sort_values()
        assert rows["guess"].iloc[0] in people.iloc[7:9].tolist() and len(people) == 16


def test_a_search_for_a_number_scores_the_negative_error(tmp_path):
    backbones = [{"knn": {"search": {"trials": 3}}}]
    results, _ = perform(write_study(tmp_path, tasks=["age_years"], backbones=backbones))
    assert set(results.candidates["metric"]) == {"negative_mae"}
    assert results.candidates["score"].dropna().between(-30, -2).all()


@pytest.mark.parametrize(
    ("task", "value", "problem"),
    [
        ("height", "1{}", r"\{height: number\}.*\{height: classes\}"),
        ({"height": "number"}, "tall{}", "must hold numbers, not tall01"),
        ({"height": "number"}, "1,7{}", "decimals or thousands"),
        ({"height": "number"}, "170", "two different numbers"),
    ],
)
def test_a_doubtful_number_is_refused(task, value, problem, tmp_path):
    data = own_data(tmp_path, height=lambda name: value.format(name[1:]))
    with pytest.raises(InputError, match=problem):
        planned(write_study(tmp_path, data=data, tasks=[task]))


@pytest.mark.parametrize("form", ["1.{}", "1,{}", "1.{} m", "+1{}e-2"])
def test_numbers_as_people_type_them(form, tmp_path):
    data = own_data(tmp_path, height=lambda name: form.format(name[1:]))
    cohort = planned(write_study(tmp_path, data=data, tasks=[{"height": "number"}]))[0].cohort
    assert list(map(float, cohort.classes["height"])) == [n / 100 for n in range(101, 125)]


def test_one_column_as_two_kinds_of_task_is_refused(tmp_path):
    with pytest.raises(InputError, match="'age' is given twice"):
        planned(write_study(tmp_path, tasks=["age", {"age": "number"}]))


def test_a_missing_number_is_left_out_and_listed(tmp_path):
    data = own_data(tmp_path, age=lambda name: "-" if name == "g03" else name[1:])
    study = write_study(tmp_path, data=data, tasks=["age_years"])
    assert planned(study)[0].cohort.findings.items["reason"].tolist() == ["has no age_years"] * 6
    assert set(perform(study)[0].predictions["subject"]) == set(IDS) - {"g03"}


def test_adding_seeds_runs_only_new_fits_of_random_models(tmp_path):
    grid = {
        "backbones": ["knn", FOREST],
        "occlusions": ["head"],
        "restoration": {"methods": "mean"},
    }
    perform(write_study(tmp_path, **grid))
    before = predictions(tmp_path / "out")
    validation = {"folds": 3, "repeats": 2, "seeds": 3}
    _, jobs = perform(write_study(tmp_path, **grid, validation=validation))
    assert {job.title for job in jobs} == {"fit forest", "score forest"}
    assert len({job.key[:7] for job in jobs if job.kind == "fit"}) == 12  # a seed for each
    after = predictions(tmp_path / "out")
    pd.testing.assert_frame_equal(after[after["seed"] == 0].reset_index(drop=True), before)
    assert after.groupby("backbone")["seed"].nunique().to_dict() == {"forest": 3, "knn": 1}
    assert after.query("backbone == 'forest'").groupby("seed")["p_male"].sum().is_unique


def test_a_random_restorer_is_fitted_for_each_seed(tmp_path):
    study = write_study(tmp_path, occlusions=["head"], restoration={}, validation={"seeds": 2})
    plan, _ = planned(study)
    counts = {cell.mode: len(scores) for cell, scores in plan.scores.items()}
    assert counts == {"none": 24, "specific": 48}


@pytest.mark.parametrize(
    "files",
    [
        {"train": "\n".join(TRAIN), "test": "\n".join(TEST)},
        {"train": "\ufeffID\r\n" + " \r\n".join(TRAIN).upper(), "test": json.dumps(TEST)},
        {"train": "row;train;test\n" + "\n".join(map("0;{};{}".format, TRAIN, TEST + [""] * 4))},
        {"train": json.dumps({"TRAIN_SET": TRAIN, "TEST_SET": TEST})},
        {
            "test": "Training subject ID, Testing subject ID\n"
            + "".join(f"{a},{b}\n" for a, b in zip(TRAIN, [""] * 4 + TEST, strict=True))
        },
    ],
)
def test_published_splits(files, tmp_path):
    for side, text in files.items():
        (tmp_path / side).write_text(text)
    assert sides(write_study(tmp_path, validation={s: s for s in files})) == (TRAIN, TEST)


@pytest.mark.parametrize(
    ("train", "more", "problem"),
    [
        ("g01\ng2\ng-20", {}, "g20 is listed both"),
        ("x\ny", {}, "none of the subjects to train"),
        ("g01,g02\n", {}, "row 1: holds several values"),
        ("", {}, "names no subject"),
        ("test\ng01", {}, "names no subject to train"),
        ("g01\ng02", {"test": None}, "add `test`"),
        ("g01\ng02", {"folds": 3}, "keep one"),
    ],
)
def test_a_wrong_split_is_refused(train, more, problem, tmp_path):
    (tmp_path / "a.txt").write_text(train)
    (tmp_path / "b.txt").write_text("\n".join(TEST))
    with pytest.raises(InputError, match=problem):
        planned(write_study(tmp_path, validation={"train": "a.txt", "test": "b.txt"} | more))


def test_whoever_the_lists_or_the_data_lack_is_listed(tmp_path):
    (tmp_path / "s.json").write_text(json.dumps({"train": [*TRAIN[1:], "g99"], "test": TEST}))
    plan, progress = planned(write_study(tmp_path, validation={"train": "s.json"}))
    assert plan.cohort.findings.items.query("kind == 'left out'")["item"].tolist() == ["g01", "g99"]
    assert progress.record.subjects == 23


def test_a_column_of_train_and_test_is_a_fixed_split(tmp_path):
    data = own_data(
        tmp_path,
        part=lambda name: "Train" if name in TRAIN else "Test",
        is_test=lambda name: int(name in TEST),
        three=lambda name: ["train", "val", "test"][IDS.index(name) % 3],
    )
    assert sides(write_study(tmp_path, data=data, validation={"folds": "part"})) == (TRAIN, TEST)
    for column in ("is_test", "three"):
        with pytest.raises(InputError, match="would train on its test subjects"):
            planned(write_study(tmp_path, data=data, validation={"folds": column}))


@pytest.mark.parametrize("task", ["gender", "age_years", "identity"])
def test_test_data_is_other_people(task, tmp_path):
    (tmp_path / "p.yaml").write_text(WALKS)
    validation = {"protocol": "p.yaml"} if task == "identity" else {}
    study = write_study(tmp_path, test_data=OTHER, tasks=[task], validation=validation)
    tested = [f"test/{name}" for name in IDS[:12]]
    assert sides(study) == (IDS, tested)
    assert sorted(set(perform(study)[0].predictions["subject"])) == tested


def test_test_data_that_overlaps_is_refused(tmp_path):
    with pytest.raises(InputError, match="another `seed`"):
        planned(write_study(tmp_path, test_data=SMALL["data"], validation={}))
    with pytest.raises(InputError, match="is the same image as"):
        planned(write_study(tmp_path, test_data=own_data(tmp_path), validation={}))


def test_the_shipped_protocol_of_ou_mvlp_reads_its_layout(tmp_path):
    for number, image in enumerate(generate(32, subjects=6).images):
        subject, (view, walk) = number // 6 + 1, divmod(number % 6, 2)
        (folder := tmp_path / f"GEI/{['000', '030', '090'][view]}-0{walk}").mkdir(0o777, True, True)
        write_png(folder / f"{subject:05}.png", image)
    rows = "Training subject ID, Testing subject ID\n1,2\n3,4\n,6\n"
    (tmp_path / "ID_list.csv").write_text(rows)
    study = {"data": {"path": "GEI"}, "tasks": ["identity"], "validation": {"protocol": "oumvlp"}}
    found = perform(write_study(tmp_path, **study))[0].predictions
    assert set(found["subject"]) == {"00002", "00004", "00006"} and len(found) == 3 * 3 * 2


def test_a_gallery_protocol_takes_a_file_of_subjects(tmp_path):
    (tmp_path / "p.yaml").write_text(WALKS + "train_subjects: ids.txt")
    (tmp_path / "ids.txt").write_text("\n".join(TEST))
    study = write_study(tmp_path, tasks=["identity"], validation={"protocol": "p.yaml"})
    assert sides(study) == (TEST, TRAIN)


@pytest.mark.parametrize("trained", ["s.json", len(TRAIN)])
def test_a_search_takes_no_subject_from_a_protocols_test_side(trained, tmp_path):
    (tmp_path / "p.yaml").write_text(WALKS + f"train_subjects: {trained}")
    (tmp_path / "s.json").write_text(json.dumps({"train": TRAIN, "test": TEST}))
    validation = {"protocol": "p.yaml", "search_subjects": 4}
    train, test = sides(write_study(tmp_path, tasks=["identity"], validation=validation))
    assert test == TEST and len(train) == len(TRAIN) - 4
    assert not planned(tmp_path / "study.yaml")[0].cohort.splits.left_out


@pytest.mark.parametrize("protocol", [WALKS, WALKS + "train_subjects: 8"])
@pytest.mark.parametrize("stored_whole", [False, True])
def test_a_large_gallery_keeps_only_ranks(protocol, stored_whole, tmp_path, monkeypatch):
    table = write_geis(tmp_path / "data")  # as two frames of each of three walks
    walk = table.groupby("subject").cumcount()
    table = table.assign(frame=walk % 2, sequence="walk-" + (walk // 2 + 1).astype(str))
    table.to_csv(tmp_path / "data/manifest.csv", index=False)
    (tmp_path / "p.yaml").write_text(protocol)
    study = write_study(
        tmp_path,
        data={"path": "data", "size": 32},
        tasks=["identity"],
        occlusions=["topB"],
        validation={"protocol": "p.yaml"},
    )
    perform(study)
    whole = predictions(tmp_path / "out")
    assert whole["rank"].max() > 3 and whole["protocol"].nunique() == 2
    for module in (split_jobs, writer):
        monkeypatch.setattr(module, "MAX_PROBABILITIES", 10)
    monkeypatch.setattr(ranking, "BLOCK", 7)
    if stored_whole:  # as the first release left it: nothing is scored again
        monkeypatch.delattr(ranking.Score, "blocks")
        monkeypatch.delattr(ranking.Match, "blocks")
    out = tmp_path / ("out" if stored_whole else "new")
    _, jobs = perform(study, out)
    pd.testing.assert_frame_equal(predictions(out), whole.filter(regex="^(?!p_)"))
    store = planned(study, out)[1].store
    assert {array.ndim for array in store.load(jobs[-2].key).arrays.values()} == {1}
