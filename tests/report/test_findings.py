"""What the report says, of finished studies and of others."""

import re

import numpy as np
import pandas as pd
import pytest

from benchmarks.simulated_study import OCCLUSIONS, grid, simulate, simulate_training
from gaitray.analysis import analyse
from gaitray.api import compare
from gaitray.cell import Cell
from gaitray.classifiers import BACKBONES
from gaitray.errors import InputError
from gaitray.occlusion import Fence, Patch
from gaitray.report import wording, write_report
from gaitray.report.sections import effects, methods, regions
from gaitray.report.units import POINTS
from gaitray.restorers import RESTORERS
from gaitray.results.record import Method
from gaitray.stats import Interval
from gaitray.stats.variance import NO_PART, Variance

pytestmark = pytest.mark.usefixtures("no_figures")
REGIONS = ["head", "lc", "butt"]


def said(results):
    return " ".join(write_report(results).split())


def page(results):
    return (results.folder / "report.html").read_text(encoding="utf-8")


def test_the_region_that_matters_is_named(tmp_path):
    summary = said(simulate(tmp_path, grid(["gender"], ["cnn"], REGIONS)))
    assert "Of the 3 regions, head matters most to cnn: significant for new cohorts" in summary
    assert "With head hidden, cnn scores 35.0 points lower than on clean images" in summary


def test_an_occlusion_in_time_is_not_said_to_be_hidden_or_filled_in(tmp_path):
    cells = grid(["gender"], ["cnn"], ["bars"], ["none", "specific"])
    results = simulate(
        tmp_path,
        cells,
        accuracy=lambda cell: 0.6 if (cell.occlusion, cell.mode) == ("bars", "none") else 0.9,
        occlusions={"bars": Fence()},
    )
    summary = said(results)
    assert "With the bars occlusion, cnn scores" in summary
    assert "With the bars occlusion repaired by the specific" in summary
    assert "points higher than without repair" in summary


def test_a_named_regions_interval_is_in_the_scope_of_its_verdict(tmp_path):
    """The clean model alone varies among training sets, so its loss holds only for this cohort."""
    results = simulate(tmp_path, grid(["gender"], ["cnn"], ["head", "lc"]), repeats=4)
    rows = results.predictions
    ruined = (rows["occlusion"] == "clean") & (rows["fold"] == 0) & (rows["subject"].cat.codes < 60)
    rows.loc[ruined, "predicted"] = np.where(rows["label"] == "male", "female", "male")[ruined]
    rows.to_parquet(tmp_path / "predictions.parquet")
    summary, head = said(results), results.comparisons.iloc[0]
    assert head.verdict == "holds for models trained on this cohort"
    sentence = re.search(r"cnn: significant for new cohorts\. .*?new cohorts: (\S+)", summary)
    assert float(sentence[1]) == pytest.approx(-100 * head.procedure_low, abs=0.05)


def test_nothing_is_claimed_where_there_is_no_effect(tmp_path):
    cells = grid(["gender"], ["cnn", "knn"], REGIONS, ["none", "specific"])
    results = simulate(tmp_path, cells, accuracy=lambda cell: 0.5)
    summary = said(results)
    assert "is not significantly better" in summary
    assert "No significant effect of occlusion in any of 6 tests" in summary
    assert "No single region matters significantly more" in summary
    assert not re.search("significant for (new|this)|no difference", page(results))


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
    assert "with 1 failed and 1 waiting of 4 cells" in summary
    assert "lc hidden: out of memory" in summary
    assert "matters most to" not in summary
    head, failed, waiting = results.comparisons.itertuples()
    assert head.cohort_p_adjusted == pytest.approx(3 * head.cohort_p, rel=1e-9, abs=0)
    for row in (failed, waiting):
        assert (row.cohort_p, row.procedure_p_adjusted, row.verdict) == (1, 1, "not tested")
    assert failed.reason == "a cell failed: out of memory"
    assert results.cells["state"].tolist() == ["done", "done", "failed", "waiting"]
    assert results.cells["low"].notna().tolist() == [True, True, False, False]
    assert not re.search(r"\b(nan|None)\b", page(results))
    with pytest.raises(InputError, match="out of memory"):
        compare(results, cells[2], cells[0])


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
    assert f"with {len(states)} waiting" in said(results)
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


def test_predictions_that_were_cut_short_get_one_message(tmp_path):
    cells = grid(["gender"], ["cnn"], ["head"])
    results, path = simulate(tmp_path, cells, repeats=2), tmp_path / "predictions.parquet"
    path.write_bytes(path.read_bytes()[:-100])
    for use in (write_report, lambda results: compare(results, *cells)):
        with pytest.raises(InputError, match="parquet is damaged"):
            use(results)


def table(results, name):
    return pd.read_csv(results.folder / "tables" / f"{name}.csv")


def test_candidates_within_a_family_are_not_passed_off_as_overall(tmp_path):
    scores = {"topA": 0.7, "topB": 0.7} | dict.fromkeys(["head", "lc", "butt", "lh"], 0.4)
    cells = grid(["gender"], ["cnn"], [*scores, "topC", "topD", "topE", "leftA"])
    results = simulate(tmp_path, cells, accuracy=lambda cell: scores.get(cell.occlusion, 0.95))
    assert re.search("Of the 6 block regions, [^.]* are top[AB] and top[AB]", said(results))


@pytest.mark.parametrize(
    ("estimate", "error", "gap", "span"),
    [
        (-0.2, 0.05, "20.0 points lower than", "95% interval: 10.2 to 29.8 lower"),
        (0.2, 0.05, "20.0 points higher than", "95% interval: 10.2 to 29.8 higher"),
        (-0.0001, 0.05, "the same as", "95% interval: 9.8 lower to 9.8 higher"),
        (0.2, 2, "20.0 points higher than", "the 95% interval rules nothing out"),
    ],
)
def test_an_interval_is_worded_as_its_estimate_is(estimate, error, gap, span):
    interval = Interval(estimate, Variance(NO_PART._replace(df=1e9), NO_PART, NO_PART, error))
    assert (
        POINTS.gap(estimate).removeprefix("scores "),
        wording.gap_span((interval.low, interval.high), 0.05, None, POINTS),
    ) == (
        gap,
        span,
    )
    assert [POINTS.extent(size).text for size in (0.5, 1.7)] == ["50.0", "over 100"]


def test_unfinished_cells_are_left_out_of_figures(tmp_path):
    cells = grid(["gender"], ["cnn"], ["head"])
    study = analyse(simulate(tmp_path, cells, states={cells[1]: ("waiting", 1)}, repeats=2))
    blocks = [b for part in (regions, effects) for b in part.section(study).blocks]
    assert blocks and not any(hasattr(block, "draw") for block in blocks)


def test_restoring_is_reported_without_the_mode_none(tmp_path):
    cells = grid(["gender"], ["cnn"], ["head", "lc"], ["general"])
    results = simulate(tmp_path, cells, accuracy=lambda c: 0.5 if c.occlusion == "head" else 0.9)
    assert "1 of 2 restored cells are significantly within 5 points" in said(results)
    shown = table(results, "restored-within-the-margin-of-clean-gender")
    assert shown["verdict"][0] == "not significant"  # and still in the scope that was tested
    lows = 100 * results.comparisons["cohort_low"]
    assert shown["difference, points low"].tolist() == pytest.approx(lows.tolist())


def test_one_comparison_is_not_told_twice(tmp_path):
    cells = grid(["gender"], ["cnn"], ["head"], ["none", "specific"], train_on=["matched"])
    assert said(simulate(tmp_path, cells)).count("head filled in") == 1


def test_a_tuned_restorer_is_scored_by_a_backbone(tmp_path):
    cells = grid(["gender"], ["cnn"], ["head"], ["specific"], ["gan", "gan-default"])
    tuned = Method(kind="gan", settings={}, search={"trials": 9}, control="gan-default")
    results = simulate(
        tmp_path,
        cells,
        accuracy=lambda cell: 0.6 if cell.method == "gan-default" else 0.9,
        restorers={"gan": tuned, "gan-default": Method(kind="gan", settings={})},
        settings={"validation": {"search_subjects": 12}},
    )
    assert re.search(r"cnn scores \S+ points higher than with that restorer untuned", said(results))
    assert "gan (9 candidates) were searched with Optuna on 12 further subjects" in page(results)


def test_nothing_is_recovered_where_nothing_was_lost(tmp_path):
    cells = grid(["gender"], ["cnn"], ["head", "own"], ["none", "specific"])
    results = simulate(
        tmp_path,
        cells,
        accuracy=lambda cell: 0.3 if cell.occlusion == "own" else 0.9,  # not one of the paper's
        occlusions=OCCLUSIONS | {"own": Patch(family="block")},
        paper="occlusion",
    )
    write_report(results)
    claims = table(results, "the-papers-claims-on-these-data")
    assert not claims["verdict"].str.startswith("significant").any()
    assert claims["verdict"].str.contains("no significant loss").sum() == 1


def test_the_searches_of_all_galleries_share_a_figure(tmp_path):
    cells = grid(["identity"], ["knn"], protocol=["p"], subset=["nm/0", "nm/90", "nm/108"])
    results = simulate(tmp_path, cells, samples=40, subjects=20, repeats=1)
    results.record.classes["identity"] = []
    site = {"model": "knn", "scope": [f"identity {cell.subset}" for cell in cells], "protocol": "p"}
    found = {"state": "complete", "score": 0.5, "budget": 1, "chosen": True}
    numbers = dict.fromkeys(["repeat", "fold", "number"], 0)
    pd.DataFrame(site | numbers | found).to_csv(tmp_path / "candidates.csv", index=False)
    write_report(results)
    assert len(list(tmp_path.glob("figures/search-history*.png"))) == 1
    assert list(table(results, "rank-1-accuracy-by-view-identity-p"))[3:6] == ["0", "90", "108"]


def test_the_summary_stays_short(tmp_path):
    classes = {f"task{number}": ["a", "b"] for number in range(10)}
    cells = grid(classes, ["cnn"], ["head"])
    summary = write_report(simulate(tmp_path, cells, classes=classes, samples=120, repeats=4))
    assert summary.count("\n  - ") == 16
    assert summary.count("On clean images") == 10
    assert summary.endswith("The page has 4 more main findings.")


def test_a_model_at_chance_is_warned_of_whether_or_not_it_can_be_tested(tmp_path):
    cells = grid(["gender"], ["good", "bad"])
    for repeats, score in ((4, 0.52), (1, 0.45)):
        scores = {cells[0]: 0.9, cells[1]: score}
        summary = said(simulate(tmp_path, cells, accuracy=scores.get, repeats=repeats))
        assert re.search(r"Warnings - Possibly at chance[^:]*: bad for gender \(.*?\)\. ", summary)
        assert "good for" not in summary


@pytest.mark.parametrize(
    ("loss", "improving"),
    [
        (1 - np.arange(60) / 100, True),
        (np.exp(-np.arange(60) / 40), True),
        (0.3 + np.exp(-np.arange(60) / 8), False),
        (np.exp(-np.arange(60) / 8), False),  # it still halves, but from nearly nothing
        (0.7 + 0.2 * np.tile([1, -1], 15) * (np.arange(30) != 28), False),  # noise
        (np.arange(60) / 100, False),
        ([3, 2, 1], False),  # too short to judge
    ],
)
def test_a_loss_that_still_falls_is_warned_of(tmp_path, loss, improving):
    results = simulate(tmp_path, cells := grid(["gender"], ["cnn"]), samples=120, repeats=2)
    simulate_training(tmp_path, {cells[0]: loss})
    assert ("still improving at the last step for cnn" in said(results)) == improving
    assert ("still improving" in set(results.verdicts["verdict"])) == improving
    costs = table(results, "cost-of-training").iloc[0]
    assert (costs["fits"], costs["seconds a fit"], costs["seconds in all"]) == (6, 5, 30)


def test_the_methods_name_the_models_occlusions_and_scopes(tmp_path):
    variants = {
        f"knn[neighbours={n}]": Method(kind="knn", settings={"neighbours": n}) for n in (1, 3)
    }
    search = {"trials": 5, "space": {"rate": {}}}
    own = {"mine": Method(kind="mine", settings={"depth": 2, "rate": 1, "no": None}, search=search)}
    cells = grid(["gender"], variants | own, ["lh", "topB"], ["none", "specific"], ["linear"])
    write_report(results := simulate(tmp_path, cells, backbones=variants | own, note="To do."))
    [methods] = re.findall("<h2>Methods</h2>\\s*<p>(.*?)</p>", page(results))
    for part in (
        "nearest-neighbour classifier (knn[neighbours=1] and knn[neighbours=3]; neighbours 1 or 3)",
        "the model mine (mine; depth 2, rate searched)",
        "linear was told which region was hidden",
        "lh (left hand, ",
        "topB (band 2 of 5 from the top, ",
        "ridge regression from the visible pixels (linear)",
        "for models trained on this cohort, with a variance that covers subjects and seeds",
        "for new cohorts",
    ):
        assert part in methods
    assert not re.search(r"To do|None|[{}]|  |\(\)| \.", methods)


def test_the_methods_paragraph_knows_every_built_in_model_and_its_settings():
    for name, kind in (BACKBONES | RESTORERS).items():
        assert set(methods._MODELS[name][1:]) <= kind.__dataclass_fields__.keys(), name
