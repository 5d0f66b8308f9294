from pathlib import Path

import numpy as np
import pandas as pd
from skimage.metrics import peak_signal_noise_ratio
from sklearn.neighbors import KNeighborsClassifier

from gaitray.occlusion import FAMILIES, hide
from gaitray.report import write_report
from gaitray.results.folder import OutputFolder
from tests.helpers import PLUGIN, perform, planned, predictions, write_geis, write_study


def test_predictions_and_quality_equal_those_of_a_plain_script(tmp_path):
    study = write_study(
        tmp_path,
        tasks=["age"],
        occlusions=["leftB"],
        backbones=[{"knn": {"neighbours": 1}}],
        train_on=["clean", "matched"],
    )
    results, _ = perform(study)
    cohort, found = planned(study)[0].cohort, predictions(tmp_path / "out")
    clean, table = cohort.dataset.images, cohort.dataset.table
    hidden = hide(clean, FAMILIES["block"]["leftB"].masks(clean))
    for split in cohort.splits.splits:
        for train_on, images in (("clean", clean), ("matched", hidden)):
            model = KNeighborsClassifier(1)
            model.fit(images[split.train].reshape(-1, 1024) / 255, table["age"][split.train])
            rows = (
                found.query(
                    f"occlusion == 'leftB' and train_on == '{train_on}'"
                    " and repeat == @split.repeat and fold == @split.fold"
                )
                .set_index("sample")
                .loc[table["sample"][split.test]]
            )
            assert list(rows["predicted"]) == list(
                model.predict(hidden[split.test].reshape(-1, 1024) / 255)
            )
            assert list(rows["label"]) == list(table["age"][split.test])
            assert list(rows["subject"]) == list(table["subject"][split.test])
    assert ((found["rank"] == 1) == (found["label"] == found["predicted"])).all()
    psnr = np.mean([peak_signal_noise_ratio(a, b) for a, b in zip(clean, hidden, strict=True)])
    assert abs(results.restoration["psnr"].item() - psnr) < 1e-3


def test_a_missing_label_leaves_one_task_and_a_rare_class_keeps_its_column(tmp_path):
    table = write_geis(tmp_path / "data")
    first, last = table["subject"].iloc[[0, -1]]
    table.loc[table["subject"] == first, "gender"] = None
    table["shoes"] = table["gender"].map({"male": "boots", "female": "heels"}).fillna("boots")
    table.loc[table["subject"] == last, "shoes"] = "bare"
    table.to_csv(tmp_path / "data/manifest.csv", index=False)
    results, _ = perform(write_study(tmp_path, data={"path": "data"}, tasks=["gender", "shoes"]))
    found = predictions(tmp_path / "out")
    assert set(found.query("subject == @first")["task"]) == {"shoes"}
    assert "6 without gender" in results.record.gaps[0]
    alone = found.query("task == 'shoes' and subject == @last")
    assert (alone["p_bare"] == 0).all()
    np.testing.assert_allclose(alone["p_boots"] + alone["p_heels"], 1, atol=1e-5)
    assert pd.isna(alone["p_male"]).all()


def test_each_classifier_meets_the_images_that_its_cell_names(tmp_path, monkeypatch):
    """With a general restorer, cross-fitting and a subject without a label, all done by hand."""
    table = write_geis(tmp_path / "data", subjects=12)
    table.loc[table["subject"] == table["subject"][0], "gender"] = None
    table.to_csv(tmp_path / "data/manifest.csv", index=False)
    study = write_study(
        tmp_path,
        include=PLUGIN,
        data={"path": "data", "size": 32},
        occlusions=["topC"],
        restoration={"modes": ["general"], "methods": ["fill"], "cross_fit": 1},
        backbones=[{"centroid": {"noise": 0}}],
        train_on=["clean", "matched", "mixed"],
        mixed=["topA"],
        validation={"folds": 2, "repeats": 1},
    )
    results, _ = perform(study)
    cohort, found = planned(study)[0].cohort, predictions(tmp_path / "out")
    clean, gender = cohort.dataset.images, cohort.codes["gender"]
    masks = {name: FAMILIES["block"][name].masks(clean) for name in ("topA", "topC")}
    psnr = []
    for split in cohort.splits.splits:
        restored = np.where(masks["topC"], clean[split.train].mean(0).astype(np.uint8), clean)
        psnr += [peak_signal_noise_ratio(clean[row], restored[row]) for row in split.test]
        train, test = (rows[gender[rows] >= 0] for rows in (split.train, split.test))
        taught = {"clean": [clean], "matched": [restored]}
        for train_on, sets in (taught | {"mixed": [clean, hide(clean, masks["topA"])]}).items():
            means = [np.stack(sets)[:, train[gender[train] == n]].mean((0, 1)) for n in (0, 1)]
            female, male = (np.square(restored[test] - mean).sum((1, 2)) for mean in means)
            cell = f"mode == 'general' and train_on == '{train_on}' and fold == {split.fold}"
            np.testing.assert_allclose(found.query(cell)["p_male"], female / (female + male), 1e-5)
    assert abs(results.restoration["psnr"].iloc[-1] - np.mean(psnr)) < 1e-3


def test_a_tuned_model_is_the_candidate_chosen_on_subjects_held_out(tmp_path):
    (tmp_path / "space.yaml").write_text("neighbours: {choices: [1, 3]}")
    tuned = {
        "neighbours": 200,
        "balance_classes": False,
        "search": {"space": "space.yaml", "trials": 3},
    }
    plain = {"neighbours": [1, 3], "balance_classes": False}
    data = {"path": "generated", "size": 32, "generated": {"subjects": 24, "differences": "head"}}
    study = write_study(
        tmp_path, data=data, backbones=[{"knn": tuned}, {"knn": plain}], validation={"repeats": 1}
    )
    results, jobs = perform(study)
    subject = planned(study)[0].cohort.dataset.table["subject"]
    for problem in (job.problem for job in jobs if job.kind == "search"):
        assert len(problem.folds) == 3
        for fold in problem.folds:
            train, held_out = fold.train.rows.index, fold.held_out[0][0].rows.index
            assert not {*subject[train]} & {*subject[held_out]}
    found = predictions(tmp_path / "out").set_index(["backbone", "fold"])["p_male"].sort_index()
    chosen = results.candidates.query("chosen")
    assert (chosen["score"].to_numpy() >= results.candidates.query("number == 0")["score"]).all()
    assert (chosen["number"] > 0).any()
    for row in chosen.itertuples():
        twin = f"knn[neighbours={int(row.setting_neighbours)}]" if row.number else "knn-default"
        assert list(found["knn", row.fold]) == list(found[twin, row.fold])


def test_repeats_of_the_same_folds_have_seeds_of_their_own(tmp_path):
    table = write_geis(tmp_path / "data", subjects=12)
    table.assign(part=pd.factorize(table["subject"])[0] % 2).to_csv(
        tmp_path / "data/manifest.csv", index=False
    )
    changes = {"data": {"path": "data"}, "validation": {"folds": "part", "repeats": 2}}
    perform(write_study(tmp_path, include=PLUGIN, backbones=["centroid"], **changes))
    first, second = predictions(tmp_path / "out")["p_male"].to_numpy().reshape(2, -1)
    assert (first != second).all()


def test_an_export_does_not_say_where_its_author_keeps_things(tmp_path):
    home = tmp_path / "ann-lee"
    write_geis(home / "data")
    (home / "space.yaml").write_text("neighbours: {choices: [1]}")
    backbones = [{"knn": {"search": {"space": str(home / "space.yaml"), "trials": 1}}}]
    data = {"path": str(home / "data"), "size": 32}
    results, _ = perform(write_study(home, data=data, backbones=backbones))
    write_report(results)
    OutputFolder(results.folder).export(tmp_path / "handed")
    assert results.record.settings["data"]["path"] == "data"
    files = filter(Path.is_file, (tmp_path / "handed").rglob("*"))
    assert not [file for file in files if b"ann-lee" in file.read_bytes()]
