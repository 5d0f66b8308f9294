"""The report's numbers, worked out again from the predictions."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support
from statsmodels.stats.multitest import multipletests

from benchmarks.simulated_study import grid, simulate
from gaitray import stats
from gaitray.analysis import analyse
from gaitray.api import compare
from gaitray.cell import Cell
from gaitray.report import write_report

CLEAN, HEAD = Cell("gender", "cnn"), Cell("gender", "cnn", occlusion="head")


def rows_of(table, cell, side=""):
    columns = [column + side for column in Cell._fields]
    return table[(table[columns] == list(cell)).all(axis=1)]


def shown(results, name):
    return pd.read_csv(results.folder / "tables" / f"{name}.csv")


def balanced(rows):
    right = rows["label"].astype(str) == rows["predicted"].astype(str)
    return right.groupby([rows["label"], rows["subject"]]).mean().groupby("label").mean().mean()


def test_cells_and_splits(full):
    results, _ = full
    assert len(results.cells) == len(results.record.cells)
    rows, cell = rows_of(results.predictions, HEAD), rows_of(results.cells, HEAD).iloc[0]
    assert cell.balanced_accuracy == pytest.approx(balanced(rows))
    right = rows["label"] == rows["predicted"]
    assert cell.accuracy == pytest.approx(right.groupby(rows["subject"]).mean().mean())
    assert (cell.low, cell.high) == pytest.approx(stats.arm_from_table(rows).interval())
    splits = pd.DataFrame(analyse(results).scores[HEAD].by_split).T
    expected = rows.groupby(["repeat", "fold"]).apply(balanced)
    assert splits["balanced_accuracy"].to_dict() == pytest.approx(expected.to_dict())


def test_comparisons_are_the_test_with_holm_in_each_family(full):
    results, _ = full
    found = rows_of(results.comparisons, HEAD, "_a").query("occlusion_b == 'clean'").squeeze()
    expected = stats.compare_tables(*(rows_of(results.predictions, c) for c in (HEAD, CLEAN)))
    assert [found.estimate, found.procedure_low, found.cohort_p] == pytest.approx(
        [expected.estimate, expected.procedure.low, expected.cohort.p], rel=1e-6, abs=0
    )
    family = results.comparisons.query("family == 'specific against general: gender, knn'")
    assert set(family["family_size"]) == {len(family)} == {8}
    adjusted = multipletests(family["cohort_p"], method="holm")[1]
    assert family["cohort_p_adjusted"].tolist() == pytest.approx(adjusted)
    assert (family["verdict"] == "not shown").tolist() == (adjusted > 0.05).tolist()


def test_each_question_pairs_the_right_cells(full):
    comparisons = full[0].comparisons.query("protocol_a == 'subjects'")
    pairs = {
        question: {
            column: set(zip(rows[f"{column}_a"], rows[f"{column}_b"], strict=True))
            for column in Cell._fields
            if (rows[f"{column}_a"] != rows[f"{column}_b"]).any()
        }
        for question, rows in comparisons.groupby("question")
    }
    larger = {("leftB", "leftA"), ("patch3", "patch1")}
    assert pairs["larger against smaller occlusion"] == {"occlusion": larger}
    assert pairs["restored against occluded"].keys() == {"mode", "method"}
    retraining = pairs["restoring against training on occluded images"]
    assert retraining["train_on"] == {("clean", "matched"), ("matched", "matched")}
    assert pairs["restorer against restorer"] == {"method": {("linear", "gan")}}
    assert pairs["tuned against default"] == {"backbone": {("cnn", "cnn-default")}}
    assert (comparisons["question"] == "backbone against backbone").sum() == 1


def test_a_trend_is_a_difference_of_differences(full):
    results, _ = full
    score = results.cells.set_index(list(Cell._fields))["balanced_accuracy"].to_dict()
    knn = HEAD._replace(backbone="knn")
    trend = rows_of(results.comparisons, knn, "_a").query("question.str.contains('trends')")
    drops = [score[cell] - score[cell._replace(occlusion="clean")] for cell in (knn, HEAD)]
    assert trend["estimate"].item() == pytest.approx(drops[0] - drops[1], abs=1e-12)


def test_leaky_cells_are_described_and_never_tested(full):
    results, summary = full
    leaky = results.comparisons.query("protocol_a == 'images'").squeeze()
    assert (leaky.leaky, leaky.verdict) == (True, "not tested")
    assert leaky.filter(regex="^(procedure|cohort)_").isna().all()
    assert results.cells.query("leaky")["low"].isna().tolist() == [True, True]
    inflation = shown(results, "inflation-from-a-leaky-split")["inflation"]
    assert inflation.tolist() == pytest.approx([10, 10], abs=0.5)
    assert "which leaks" in summary


def test_class_metrics_are_scikit_learns(tmp_path, no_figures):
    labels = {"age": np.array([0, 0, 0, 1, 2])[np.arange(180) % 5]}
    results = simulate(tmp_path, grid(["age"], ["knn"]), labels=labels, samples=180, subjects=60)
    write_report(results)
    rows = results.predictions
    expected = np.transpose(precision_recall_fscore_support(rows.label, rows.predicted)[:3])
    table = shown(results, "each-class-on-clean-images-age")
    assert table[["precision", "recall", "F1"]].to_numpy() == pytest.approx(100 * expected)
    assert table["subjects"].tolist() == [36, 12, 12]
    confusion = pd.crosstab(rows.label, rows.predicted, normalize="index").to_numpy()
    assert table.filter(like="as ").to_numpy() == pytest.approx(100 * confusion)


def test_the_paper_stands_beside_the_study(full):
    results, _ = full
    table = shown(results, "papers-table-12-restored-components").query("task == 'gender'")
    restored = HEAD._replace(train_on="matched", mode="specific", method="gan")
    ours = 100 * rows_of(results.cells, restored)["accuracy"].item()
    assert table["head"].tolist() == pytest.approx([73, ours])
    psnr = results.restoration.query("occlusion == 'head' and mode == 'specific'")["psnr"].iloc[0]
    quality = shown(results, "papers-table-10-quality-of-restored-components")
    assert quality["head"][:2].tolist() == pytest.approx([31.03, psnr])
    verdicts = shown(results, "the-papers-claims-on-these-data").groupby("claim")["verdict"].first()
    assert [v.startswith("significant") for v in verdicts] == [1, 1, 0, 1, 1, 1, 1, 0]
    assert verdicts.iloc[2] == verdicts.iloc[7] == "not in this study"
    page = (results.folder / "report.html").read_text(encoding="utf-8")
    assert "forest: significant for new cohorts (1 of 2 tests); not in this study (1 of 2" in page


def test_a_claim_can_be_contradicted(tmp_path, no_figures):
    cells = grid(["gender"], ["cnn", "resnet18"], ["head", "lc"])
    scores = {("cnn", "head"): 0.95, ("cnn", "lc"): 0.8}
    results = simulate(
        tmp_path, cells, accuracy=lambda c: scores.get((c[1], c[3]), 0.6), paper="occlusion"
    )
    write_report(results)
    claims = shown(results, "the-papers-claims-on-these-data")
    contradicted = claims[claims["verdict"].str.startswith("contradicted")]
    assert contradicted["claim"].str[0].tolist() == ["1", "4", "8"]


def test_the_search_names_the_setting_that_matters(full):
    settings = shown(full[0], "settings-searched-cnn-gender")
    assert settings["setting"].tolist() == ["rate", "pool"]
    assert settings["importance, %"][0] > 60 and settings["importance, %"][1] < 3


def test_every_candidate_is_counted_among_the_settings_tried(tmp_path, no_figures):
    results = simulate(tmp_path, grid(["gender"], ["knn"]), samples=60, subjects=30, repeats=2)
    site = {"model": "knn", "scope": "gender", "protocol": "subjects", "repeat": 0, "fold": 0}
    found = {"number": range(3), "state": "complete", "score": 0.5, "budget": 1}
    tried = {"chosen": [True, False, False], "setting_size": [None, 1024, None]}
    pd.DataFrame(site | found | tried).to_csv(tmp_path / "candidates.csv", index=False)
    write_report(results)
    row = shown(results, "settings-searched-knn-gender").squeeze()
    assert (row["tried"], row["chosen among splits"]) == ("1024 (1) and unset (2)", "unset (1)")


def test_a_regions_size_is_given(full):
    sizes = shown(full[0], "what-each-occlusion-hides").set_index("occlusion")
    expected = {name: 100 * region.hidden for name, region in full[0].record.regions.items()}
    assert sizes["silhouette hidden, %"].to_dict() == pytest.approx(expected)


def test_identification(identity):
    results, summary = identity
    rows = results.predictions
    table = results.identification.set_index(["backbone", "subset"])
    for rank in (1, 5):
        expected = (rows["rank"] <= rank).groupby([rows["backbone"], rows["subset"]]).mean()
        assert table[f"rank{rank}"].to_dict() == pytest.approx(expected.to_dict())
    assert table.loc[("all", "bg/090"), ["gallery", "probe", "view"]].tolist() == [
        "nm",
        "bg",
        "090",
    ]

    normal = rows[rows["subset"].str.startswith("nm")]
    by_subject = (normal["rank"] == 1).groupby([normal["backbone"], normal["subject"]]).mean()
    fusion = results.comparisons.query("question == 'fusion against body' and subset_a == 'nm'")
    arms = by_subject["all"], by_subject["body"]
    expected = stats.compare_identification(*arms, subject=range(20)).cohort
    assert fusion["cohort_low"].item() == pytest.approx(expected.low)
    assert fusion["procedure_p"].isna().all()
    assert "all scores 30.0 points higher than body" in " ".join(summary.split())

    views = shown(results, "rank-1-accuracy-by-view-identity-casia-b-same-condition")
    bag = views.query("probe == 'bg' and backbone == 'all'")[["000", "090", "mean"]].squeeze()
    assert bag.tolist() == pytest.approx([np.nan, 90, 90], nan_ok=True)
    paper = shown(results, "papers-rank-1-accuracy-by-view-nm").query("region == 'fusion'")
    assert paper["000"].tolist() == pytest.approx([96.2, 80])


def test_a_cross_view_probe_counts_once_for_each_gallery(tmp_path, no_figures):
    cells = grid(["identity"], ["knn"], protocol=["cross"], subset=["nm/090"])
    results = simulate(tmp_path, cells, samples=40, subjects=20, repeats=1)
    rows = results.predictions
    galleries = pd.concat([rows.assign(fold=0, rank=1), rows.assign(fold=1, rank=3)])
    galleries.to_parquet(tmp_path / "predictions.parquet")
    write_report(results)
    assert results.identification[["rank1", "rank5"]].squeeze().tolist() == pytest.approx([0.5, 1])


def test_compare_gives_the_verdict_then_the_usual_tests(full):
    results, _ = full
    text = compare(results, HEAD, CLEAN)
    expected = stats.compare_tables(*(rows_of(results.predictions, c) for c in (HEAD, CLEAN)))
    assert f"A - B = {100 * expected.estimate:.1f} points. Verdict: {expected.verdict}." in text
    assert text.count("false positives up to") == 4
    leaky = compare(results, HEAD._replace(protocol="images"), HEAD)
    assert "not tested: the split by image leaks" in leaky
    assert "p =" not in leaky
