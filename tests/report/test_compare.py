"""Comparing two cells from Python, in one study or two, and results in a notebook."""

import pickle

import pytest

import gaitray
from benchmarks.simulated_study import grid, simulate
from gaitray.report import write_report
from tests import helpers
from tests.helpers import manual_code

CELLS = grid(["gender"], ["knn"], ["head"])
CLEAN = "task=gender,backbone=knn"
ROWS = {
    "series": lambda cells: cells.iloc[0],
    "iterrows": lambda cells: next(cells.query("occlusion == 'clean'").iterrows())[1],
    "dict": lambda cells: cells.to_dict("records")[0],
    "tuple": lambda cells: next(cells.itertuples()),
}


@pytest.fixture
def study(tmp_path, no_figures):
    def made(folder, score, **changes):
        sizes = {"samples": 120, "subjects": 40, "repeats": 3} | changes
        results = simulate(tmp_path / folder, CELLS, accuracy=lambda _: score, **sizes)
        write_report(results)
        return results

    return made


def test_the_text_holds_the_numbers(study):
    mine = study("mine", 0.9)
    found = gaitray.compare(mine.folder, CLEAN + ",occlusion=head", "occlusion=clean")
    [row] = mine.comparisons.itertuples()
    assert isinstance(found, str) and f"Verdict: {found.verdict}." in found
    assert (found.a, found.b) == (CELLS[1], CELLS[0])
    assert [found.estimate, found.procedure.p, found.cohort.low] == pytest.approx(
        [row.estimate, row.procedure_p, row.cohort_low]
    )
    assert [found.score_b, found.score_a] == pytest.approx(mine.cells["balanced_accuracy"].tolist())
    assert pickle.loads(pickle.dumps(found)).estimate == found.estimate


@pytest.mark.parametrize("kind", ROWS)
def test_a_row_of_another_study_is_never_taken_for_this_ones_cell(study, kind):
    mine, theirs = study("mine", 0.9), study("theirs", 0.6)
    own, foreign = (ROWS[kind](results.cells) for results in (mine, theirs))
    assert gaitray.compare(mine.folder, own, "occlusion=head").a == CELLS[0]
    assert gaitray.compare(mine, own, foreign, other=theirs).estimate == pytest.approx(
        0.3, abs=0.02
    )
    with pytest.raises(gaitray.InputError, match="does not hold the scores"):
        gaitray.compare(theirs, CLEAN, foreign, other=mine)
    for sign, cells in ((1, (own, foreign)), (-1, (foreign, own))):
        if kind in ("dict", "tuple"):  # they do not remember their study
            with pytest.raises(gaitray.InputError, match="`other=`"):
                gaitray.compare(mine.folder, *cells)
        else:
            found = gaitray.compare(mine.folder, *cells)
            assert sign * found.estimate == pytest.approx(0.3, abs=0.02)
            assert f"in {theirs.folder}" in found


def test_two_studies_are_tested_only_on_the_same_data_and_folds(study):
    mine, same = study("mine", 0.9), study("same", 0.6)
    tables = (results.predictions.query("occlusion == 'clean'") for results in (mine, same))
    expected = gaitray.stats.compare_tables(*tables).cohort.p
    assert gaitray.compare(mine, CLEAN, other=same).cohort.p == pytest.approx(expected, abs=0)
    refolded = study("refolded", 0.6)
    rows = refolded.predictions
    rows.assign(repeat=2 - rows["repeat"]).to_parquet(refolded.folder / "predictions.parquet")
    namesakes = study("namesakes", 0.6, fingerprint="other people, with the same names")
    for other in (refolded, namesakes, study("fewer", 0.6, repeats=2)):
        found = gaitray.compare(mine, CLEAN, other=other.folder)
        assert (found.verdict, found.cohort, found.conventional) == ("not tested", None, None)
        assert "differ in their" in found.reason and "p =" not in found


def test_the_command_compares_two_studies(study):
    mine, same = study("mine", 0.9), study("same", 0.6)
    said = helpers.gaitray("compare", mine.folder, CLEAN, "--other", same.folder)
    assert said.strip() == gaitray.compare(mine, CLEAN, other=same) and str(same.folder) in said
    assert "--other" in helpers.gaitray("compare", mine.folder, CLEAN, status=2)


def test_what_is_no_cell_gets_a_message(study):
    mine = study("mine", 0.9)
    for wrong in (mine.cells.head(1), ["gender", "knn"], 3):
        with pytest.raises(gaitray.InputError, match="one row of"):
            gaitray.compare(mine, wrong, "occlusion=head")


def test_results_display_in_a_notebook(tmp_path, no_figures):
    results = simulate(tmp_path, grid(["gender"], ["<b>"]), repeats=2, name="<i>", note="<u>")
    write_report(results)
    assert "<i>: 1 of 1 cells done, on 715 generated samples" in repr(results)
    page = results._repr_html_()
    assert f"{results.cells['balanced_accuracy'].item():.3f}" in page and "train_on" not in page
    page += gaitray.compare(results, "task=gender", {})._repr_html_()
    assert all(f"<{tag}>" not in page and f"&lt;{tag}&gt;" in page for tag in "biu")


def test_the_manuals_example(tmp_path, monkeypatch, no_figures):
    monkeypatch.chdir(tmp_path)
    for name in ("mine", "theirs"):
        simulate(tmp_path / "runs" / name, grid(["gender"], ["cnn"], ["head"]), repeats=2)
    exec(manual_code("report.md"), names := {"gaitray": gaitray})
    assert names["found"].estimate == pytest.approx(-0.35, abs=0.02)
