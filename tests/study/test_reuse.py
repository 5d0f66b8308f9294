"""Each edit runs only the jobs that it affects."""

import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from gaitray import keys
from gaitray.data import load
from gaitray.data.generated import generate
from gaitray.images import read_grey, write_png
from gaitray.jobs import base, samples
from gaitray.occlusion import FAMILIES
from gaitray.restorers import RESTORERS
from gaitray.results.examples import SIDE, write_examples
from gaitray.store import Output, Store
from tests.helpers import PLUGIN, perform, planned, predictions, stored, write_geis, write_study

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


def test_examples_are_drawn_again_only_when_they_would_differ(rerun, tmp_path):
    def drawn(**changes):
        rerun(**changes)
        plan, progress = planned(tmp_path / "study.yaml")
        write_examples(plan, progress, tmp_path / "examples")
        sheet = tmp_path / "examples/topA.png"
        return len(read_grey(sheet)) // SIDE, sheet.stat().st_mtime_ns

    first = drawn()
    assert first[0] == 4 and drawn(backbones=["knn"]) == first
    assert drawn(restoration={"methods": ["mean"]})[0] == 3


def test_a_raised_version_or_a_changed_label_or_setting_refits(rerun, tmp_path, monkeypatch):
    assert rerun(backbones=[{"centroid": {"noise": 2}}]) == {"fit": 12, "score": 48}
    table = pd.read_csv(tmp_path / "data/manifest.csv")
    table["part"] = pd.factorize(table["subject"])[0] % 2
    own_folds = {"validation": {"folds": "part"}}
    table.to_csv(tmp_path / "data/manifest.csv", index=False)
    rerun(**own_folds)
    table.loc[table["subject"] == table["subject"][0], "age"] = "senior"
    table.to_csv(tmp_path / "data/manifest.csv", index=False)
    assert rerun(**own_folds) == {"fit": 1, "score": 4}
    monkeypatch.setattr(RESTORERS["mean"], "version", 1000, raising=False)
    keys._layout.cache_clear()
    try:
        assert rerun(**own_folds) == {"restore": 4, "score": 8}
    finally:
        keys._layout.cache_clear()


def test_a_job_records_its_models_time_and_remarks(tmp_path):
    backbones = [{"centroid": {"noise": 0, "seconds": 0.02}}]
    results, jobs = perform(write_study(tmp_path, include=PLUGIN, backbones=backbones))
    assert results.record.provenance["remarks"] == "There is no noise."
    for job in jobs:
        notes = Store(tmp_path / "out/store").notes(job.key)
        assert 0.02 * (job.kind == "fit") < notes["model_seconds"] < notes["seconds"]


@pytest.mark.parametrize("room", [0, 10**6])
def test_kept_masks_are_those_drawn_afresh(tmp_path, monkeypatch, room):
    monkeypatch.setattr(samples, "KEPT_MASK_BYTES", room)
    images = generate(30, subjects=12).images
    known = samples.Samples(images)
    for index in (np.arange(0, 40, 2), np.arange(10, 30)):
        for occlusion in FAMILIES["block"].values():
            kept = known.masks(base.Rows(index, ""), occlusion)
            np.testing.assert_array_equal(kept, occlusion.masks(images[index]), strict=True)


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


def test_a_file_among_the_settings_is_known_by_its_content(tmp_path):
    for name, text in {"a": "one", "b": "one", "c": "two"}.items():
        (tmp_path / name).write_text(text)
    a, b, c = (keys.digest(tmp_path / name) for name in "abc")
    (tmp_path / "a").write_text("three")
    assert a == b != c and keys.digest(tmp_path / "a") != a
