"""A number's scores, worked out again by hand, and the direction of every verdict and sentence."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error

import gaitray
from gaitray.errors import InputError
from gaitray.report import write_report
from tests.helpers import PLUGIN, perform, planned, write_geis, write_study

FOREST = {"forest": {"trees": 5}}
GENERATED = {"path": "generated", "size": 32}

pytestmark = pytest.mark.xdist_group("numbers")


@pytest.fixture(scope="module")
def ages(tmp_path_factory):
    study = write_study(
        tmp_path_factory.mktemp("ages"),
        data=GENERATED,
        tasks=["age_years", "gender"],
        backbones=["knn", FOREST],
        occlusions=["topB", "leftB"],
        restoration={"methods": "linear"},
        validation={"repeats": 2, "seeds": 2},
    )
    results, _ = perform(study)
    return results, " ".join(write_report(results).split())


def test_the_scores_are_those_of_the_predictions(ages):
    results, _ = ages
    rows = results.predictions.query("task == 'age_years' and occlusion == 'clean'")
    cells = results.cells.query("task == 'age_years' and occlusion == 'clean'")
    bands = pd.read_csv(results.folder / "tables/error-by-band-years-age-years.csv", index_col=0)
    for cell in cells.itertuples():
        own = rows[rows["backbone"] == cell.backbone]
        label, predicted = own["label"].astype(float), own["predicted"].astype(float)
        weight = 1 / own.groupby("subject")["sample"].transform("size")
        assert cell.mae == pytest.approx(
            mean_absolute_error(label, predicted, sample_weight=weight)
        )
        assert cell.guess_mae == pytest.approx(
            np.average(abs(label - own["guess"]), weights=weight)
        )
        within = abs(label - predicted).round(4) <= 5
        assert cell.cs5 == pytest.approx(np.average(within, weights=weight))
        assert (
            cell.low < cell.mae < cell.high
            and cell.mae < 0.7 * cell.guess_mae
            and np.isnan(cell.accuracy)
        )
        teens = label.between(10, 19)
        expected = np.average(abs(label - predicted)[teens], weights=weight[teens])
        assert bands.at["10 to under 20", cell.backbone] == pytest.approx(expected)


def test_lower_is_better_everywhere(ages):
    results, summary = ages
    told = summary[summary.index("age_years - ") : summary.index("gender - ")]
    cells = results.cells.query("task == 'age_years' and mode == 'none'")
    best = cells.query("occlusion == 'clean'").nsmallest(1, "mae").iloc[0]
    assert f"{best['backbone']} has a mean absolute error of {best['mae']:.2f} years" in told
    assert "years more than on clean images" in told and "years less than with it hidden" in told
    assert "points" not in told and "scores" not in told
    verdicts = results.verdicts.query("task == 'age_years'").set_index("question")
    assert verdicts.loc["better than a constant guess", "verdict"].str.startswith("holds").all()
    worst = cells.loc[cells.groupby("backbone", sort=False)["mae"].idxmax(), "occlusion"]
    assert list(verdicts.loc["worst occlusion against clean", "occlusion"]) == list(worst)
    text = gaitray.compare(results.folder, "task=age_years,backbone=knn", "occlusion=leftB")
    assert text.estimate < 0 and f"A - B = {text.estimate:.2f} years" in text


def test_shuffled_numbers_do_not_beat_the_guess(tmp_path, no_figures):
    table = write_geis(tmp_path / "data", subjects=60)
    noise = np.random.default_rng(0).uniform(1.5, 2, 60).round(2)
    table["height"] = noise[pd.factorize(table["subject"])[0]]
    table.to_csv(tmp_path / "data/manifest.csv", index=False)
    validation = {"repeats": 2, "protocol": ["subjects", "images"]}
    data, tasks = {"path": "data", "size": 32}, [{"height": "number"}]
    results, _ = perform(write_study(tmp_path, data=data, tasks=tasks, validation=validation))
    assert "Possibly at chance" in write_report(results)
    assert results.verdicts["verdict"].tolist() == ["not shown"]
    assert results.predictions["predicted"].dtype == results.predictions["label"].dtype == float


@pytest.mark.parametrize("seeds", [1, 2])
def test_a_fixed_split_compares_random_models_only_with_seeds(seeds, tmp_path, no_figures):
    ids = [f"g{number:02}" for number in range(1, 49)]
    (tmp_path / "s.json").write_text(json.dumps({"TRAIN_SET": ids[:24], "TEST_SET": ids[24:]}))
    study = write_study(
        tmp_path,
        data=GENERATED | {"generated": {"subjects": 48}},
        tasks=["age_years", "gender"],
        backbones=["knn", FOREST],
        occlusions=["topB"],
        validation={"train": "s.json", "seeds": seeds},
    )
    results, _ = perform(study)
    summary, tests = " ".join(write_report(results).split()), results.comparisons
    assert results.cells["low"].notna().all() and tests["procedure_p"].isna().all()
    only_knn = (tests["backbone_a"] == "knn") & (tests["backbone_b"] == "knn")
    assert (tests["cohort_p"].notna() == (only_knn | (seeds > 1))).all()
    assert ("set `seeds`" in summary) == (seeds == 1)


def test_a_backbone_that_cannot_regress_is_refused_before_training(tmp_path):
    study = write_study(tmp_path, include=PLUGIN, tasks=["age_years"], backbones=["centroid"])
    with pytest.raises(InputError, match="centroid predicts only classes"):
        planned(study)
