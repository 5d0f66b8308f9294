"""What the report says, of finished studies and of others."""

import re

import numpy as np
import pytest

from benchmarks.simulated_study import grid, simulate
from gaitray.errors import InputError
from gaitray.report import compare_cells, write_report
from gaitray.study.record import Cell

pytestmark = pytest.mark.usefixtures("no_figures")
REGIONS = ["head", "lc", "butt"]


def said(results):
    return " ".join(write_report(results).split())


def page(results):
    return (results.folder / "report.html").read_text(encoding="utf-8")


def test_the_region_that_matters_is_named(tmp_path):
    summary = said(simulate(tmp_path, grid(["gender"], ["cnn"], REGIONS)))
    assert "Of the 3 regions, head matters most to cnn: holds for new cohorts" in summary
    assert "With head hidden, cnn scores 35.0 points lower than on clean images" in summary


def test_nothing_is_claimed_where_there_is_no_effect(tmp_path):
    cells = grid(["gender"], ["cnn", "knn"], REGIONS, ["none", "specific"])
    results = simulate(tmp_path, cells, accuracy=lambda cell: 0.5)
    summary = said(results)
    assert "beating that is not shown" in summary
    assert "That occlusion changes the score is not shown" in summary
    assert "That any one region matters most is not shown" in summary
    assert not re.search("holds for|no difference", page(results))


def test_twenty_subjects_with_four_women_test_condition_but_not_gender(tmp_path):
    sample = np.arange(200)
    results = simulate(
        tmp_path,
        grid(["gender", "condition"], ["cnn"], ["head"]),
        classes={"gender": ["female", "male"], "condition": ["bg", "cl", "nm"]},
        labels={"gender": 1 * (sample % 20 >= 4), "condition": np.minimum(sample // 40, 2)},
        samples=200,
        subjects=20,
    )
    assert "Nothing is tested here: class 'female' has 4 subjects; a test needs 6" in said(results)
    gender, condition = results.comparisons.itertuples()
    assert (gender.verdict, gender.estimate < 0) == ("not tested", True)
    assert np.isnan([gender.procedure_p, gender.cohort_p_adjusted, gender.cohort_low]).all()
    assert condition.verdict.startswith("holds")


def test_unfinished_cells_stay_in_their_families(tmp_path):
    cells = grid(["gender"], ["cnn"], REGIONS)
    results = simulate(tmp_path, cells, states={cells[2]: ("failed", 0), cells[3]: ("waiting", 3)})
    summary = said(results)
    assert "failed: 1; waiting: 1" in summary
    assert "lc hidden: out of memory" in summary
    assert "matters most to" not in summary
    head, failed, waiting = results.comparisons.itertuples()
    assert head.cohort_p_adjusted == pytest.approx(3 * head.cohort_p, abs=0)
    for row in (failed, waiting):
        assert (row.cohort_p, row.procedure_p_adjusted, row.verdict) == (1, 1, "not tested")
    assert failed.reason == "a cell failed: out of memory"
    assert results.cells["state"].tolist() == ["done", "done", "failed", "waiting"]
    assert results.cells["low"].notna().tolist() == [True, True, False, False]
    assert not re.search(r"\b(nan|None)\b", page(results))
    with pytest.raises(InputError, match="out of memory"):
        compare_cells(results, cells[2], cells[0])


@pytest.mark.parametrize("paper", ["occlusion", "identification"])
@pytest.mark.parametrize("seed", range(3))
def test_any_part_of_a_study_may_be_unfinished(tmp_path, paper, seed):
    cells = [
        *grid(["gender"], ["cnn", "resnet18"], ["head", "lc"], ["none", "specific"]),
        *grid(["gender"], ["cnn"], protocol=["images"]),
        *grid(["identity"], ["cnn", "knn"], ["head"], protocol=["p"], subset=["nm/0", "nm/90"]),
    ]
    rng = np.random.default_rng(seed)
    states = {c: ("waiting", seed and rng.integers(2)) for c in cells if rng.random() > seed / 3}
    results = simulate(
        tmp_path, cells, states=states, samples=60, subjects=30, repeats=2, paper=paper
    )
    assert f"waiting: {len(states)}" in said(results)
    assert results.comparisons.query("reason.notna()")["verdict"].eq("not tested").all()
    assert not re.search(r"\b(nan|None)\b", page(results))


def test_row_groups_may_hold_several_cells_or_part_of_one(tmp_path):
    results = simulate(tmp_path, grid(["gender"], ["cnn"], REGIONS), repeats=2)
    write_report(results)
    expected, path = (tmp_path / "comparisons.csv").read_text(), tmp_path / "predictions.parquet"
    rows = results.predictions.astype(dict.fromkeys([*Cell._fields, "subject"], str))
    rows.sample(frac=1, random_state=0).sort_values("occlusion").to_parquet(
        path, row_group_size=999
    )
    write_report(results)
    assert (tmp_path / "comparisons.csv").read_text() == expected
    rows.sort_values("repeat", kind="stable").to_parquet(path)
    with pytest.raises(InputError, match="not sorted by cell"):
        write_report(results)
