"""Each edit runs only the jobs that it affects."""

import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from gaitray.data import load
from gaitray.data.generated import generate
from gaitray.images import read_grey, write_png
from gaitray.study.store import Output, Store
from tests.helpers import PLUGIN, perform, predictions, stored, write_geis, write_study

GRID = {
    "include": PLUGIN,
    "data": {"path": "data", "size": 32},
    "tasks": ["gender", "age"],
    "occlusions": ["topA"],
    "restoration": {"modes": ["none", "specific", "general"], "methods": ["mean"]},
    "backbones": ["centroid"],
}


@pytest.fixture
def rerun(tmp_path):
    write_geis(tmp_path / "data")

    def rerun(**changes):
        jobs = perform(write_study(tmp_path, **GRID | changes))[1]
        return Counter(job.kind for job in jobs)

    # One restorer serves both tasks, and one classifier all four of a task's cells.
    assert rerun() == {"restore": 6 * 2, "fit": 6 * 2, "score": 6 * 2 * 4, "measure": 1}
    return rerun


def test_nothing_runs_twice_even_if_the_data_moves(rerun, tmp_path):
    assert not rerun()
    (tmp_path / "data").rename(tmp_path / "moved")
    assert not rerun(data={"path": "moved", "size": 32}, backbones=[{"centroid": {"name": "x"}}])


def test_a_new_occlusion_retrains_no_classifier_and_no_general_restorer(rerun):
    assert rerun(occlusions=["topB", "topA"]) == {"restore": 6, "score": 6 * 2 * 3, "measure": 1}


def test_more_repeats_run_only_the_new_ones(rerun, tmp_path):
    before = predictions(tmp_path / "out")
    assert rerun(validation={"repeats": 3}) == {"restore": 6, "fit": 6, "score": 24}
    after = predictions(tmp_path / "out").query("repeat < 2").reset_index(drop=True)
    pd.testing.assert_frame_equal(after, before)


def test_a_changed_image_invalidates_what_used_it(rerun, tmp_path):
    image = read_grey(tmp_path / "data/000.png")
    image[16, 16] ^= 1
    write_png(tmp_path / "data/000.png", image)
    # In one fold of each repeat it is only tested, so those classifiers stand.
    assert rerun() == {"restore": 12, "fit": 4 * 2, "score": 48, "measure": 1}


def test_editing_the_included_file_invalidates_its_models_alone(rerun, tmp_path):
    shutil.copy(PLUGIN, tmp_path / "mine.py")
    assert not rerun(include="mine.py")
    with (tmp_path / "mine.py").open("a") as file:
        file.write("Centroid.note = 1\n")
    assert rerun(include="mine.py") == {"fit": 12, "score": 48}


def test_a_cell_does_not_depend_on_the_rest_of_the_grid(rerun, tmp_path):
    wider = GRID | {"occlusions": ["stripes", "head", "topA"], "backbones": ["knn", "centroid"]}
    perform(write_study(tmp_path, **wider), tmp_path / "wider")
    part = predictions(tmp_path / "wider").query(
        "backbone != 'knn' and occlusion in ('clean', 'topA')"
    )
    pd.testing.assert_frame_equal(part.reset_index(drop=True), predictions(tmp_path / "out"))


def test_another_seed_gives_other_predictions(rerun, tmp_path):
    before = predictions(tmp_path / "out")
    assert rerun(validation={"repeats": 2, "seed": 1})["fit"] == 12
    assert not predictions(tmp_path / "out")["p_male"].equals(before["p_male"])


def test_a_lost_model_is_refitted_only_when_it_is_needed(rerun, tmp_path):
    store = Store(tmp_path / "out/store")
    for file in stored(tmp_path / "out"):
        if "classes" in store.notes(file.stem):
            file.unlink()
    assert not rerun()
    assert rerun(occlusions=["topA", "topB"])["fit"] == 12


def test_the_store_keeps_arrays_of_any_layout(tmp_path):
    values = np.arange(12.0).reshape(3, 4)
    Store(tmp_path).save("key", Output({"a": values.T, "b": values[:, ::2], "c": np.array(7)}))
    found = Store(tmp_path).load("key").arrays
    assert [found[name].tolist() for name in "abc"] == [
        values.T.tolist(),
        values[:, ::2].tolist(),
        7,
    ]


def test_output_kept_among_the_data_is_not_read_as_data(tmp_path):
    for number, image in enumerate(generate(32, subjects=12).images):
        write_png(tmp_path / f"person{number // 6}" / f"{number}.png", image)
    before = len(load(tmp_path).table)
    (tmp_path / "runs/mine/.gaitray").mkdir(parents=True)
    write_png(tmp_path / "runs/mine/examples/head.png", image[::-1])
    assert len(load(tmp_path).table) == before
