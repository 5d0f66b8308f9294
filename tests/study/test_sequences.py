"""Studies that read frames, from the study file to the report."""

from functools import partial

import numpy as np
import pytest

import gaitray
from gaitray.cell import MISSED
from gaitray.data.walker import Body
from gaitray.errors import InputError
from gaitray.gei import prepare
from gaitray.images.walk_files import read_walk, write_walk
from gaitray.jobs import walks
from gaitray.report import write_report
from tests.gei.scenes import in_view, write_frames
from tests.helpers import gaitray as command
from tests.helpers import manual_code, perform, planned, predictions, write_study

DATA = {"path": "generated", "size": 32, "generated": {"subjects": 12}}
TINY = {"gaitbase": {"steps": 3, "width": 2, "size": 32, "strips": 8, "frames": 2}}
ONCE = {"folds": 2, "repeats": 1}
PROTOCOL = "train_subjects: 2\ngalleries: [{name: g, walks: [a], probes: {p: [b, short]}}]"


def study(folder, **changes):
    return write_study(folder, **{"data": DATA, "validation": ONCE} | changes)


@pytest.fixture
def filmed(tmp_path):
    """Four people, each with two walks and one that is shorter than a cycle."""
    for person in range(4):
        body = Body(belly=0.06 + 0.02 * person, hair=0.03 * person)
        for name, period, count in ("a", 20, 32), ("b", 21, 32), ("short", 22, 12):
            write_frames(tmp_path / f"raw/p{person}/{name}", in_view(period, body=body)[:count])
    prepare(tmp_path / "raw", tmp_path / "data", keep_frames=True, size=32)
    (tmp_path / "mine.yaml").write_text(PROTOCOL)
    data, validation = {"path": "data", "size": 32}, {"protocol": "mine.yaml"}
    return {"data": data, "tasks": ["identity"], "validation": validation}


def test_every_occlusion_is_paired_with_the_clean_walk_and_temporal_restores_best(tmp_path):
    names = ["fence", "wall", "crowd", "crop", "gaps", "topB"]
    restoration = {"modes": ["none", "specific"], "methods": ["temporal", "linear"]}
    results, _ = perform(study(tmp_path, occlusions=names, restoration=restoration))
    assert results.predictions.groupby(["occlusion", "method"]).size().unique().tolist() == [72]
    psnr = results.restoration.set_index(["method", "occlusion"])["psnr"]
    gain = psnr["temporal"] - psnr["linear"]
    assert (gain[["fence", "wall", "crowd"]] > 3).all() and abs(gain["topB"]) < 0.1
    assert results.restoration.query("occlusion == 'crop'")["psnr_hidden"].max() < 20
    write_report(results)
    assert set(results.comparisons["occlusion_a"]) >= set(names)


def test_the_share_hidden_is_taken_before_the_rest_is_aligned_again(tmp_path):
    halves = [{"crop": {"name": side, side: 0.5}} for side in ("top", "bottom")]
    crowds = [{"crowd": {"name": f"c{n}", "duration": n / 10}} for n in (2, 8)]
    regions = planned(study(tmp_path, occlusions=[*halves, *crowds, "fence"]))[1].record.regions
    hidden = {name: region.hidden for name, region in regions.items()}
    assert hidden["top"] + hidden["bottom"] == pytest.approx(1)
    assert hidden["fence"] == pytest.approx(0.6, abs=0.02)
    assert 0.02 < hidden["c2"] < 0.1 and hidden["c8"] == pytest.approx(4 * hidden["c2"], rel=0.2)


@pytest.mark.parametrize("method", ["mean", "inpaint", "best", "gan"])
def test_gei_restorers_work_on_the_occluded_mean(tmp_path, method):
    settings = {"best": {"steps": 2, "width": 2}, "gan": {"steps": 2, "width": 2, "size": 32}}
    restoration = {"modes": ["specific"], "methods": [{method: settings.get(method)}]}
    results, _ = perform(study(tmp_path, occlusions=["fence", "crop"], restoration=restoration))
    psnr = results.restoration.query("occlusion == 'fence'").set_index("method")["psnr"]
    assert psnr.notna().all() and (method not in ("mean", "best") or psnr[method] > psnr["none"])


def test_a_sequence_backbone_gets_clean_occluded_and_restored_frames(tmp_path, monkeypatch):
    restoration = {"modes": ["none", "specific"], "methods": ["temporal", "mean"]}
    file = study(tmp_path, backbones=[TINY], occlusions=["wall", "topB"], restoration=restoration)
    perform(file)
    plan, progress = planned(file)
    runner, errors = plan.job_runner(progress.store), {}
    for cell, [(number, key), _] in plan.scores.items():
        clean = plan.cohort.dataset.walks[plan.cohort.splits.splits[number].test[0]].frames
        seen = plan.jobs[key].inputs.walks(runner)
        errors[cell.occlusion, cell.method] = np.abs(seen[0].astype(int) - clean).mean()
        assert np.shares_memory(seen[0], clean) == (cell.occlusion == "clean")
    assert 0 < errors["wall", "temporal"] < errors["wall", "mean"] < errors["wall", "none"]
    assert errors["topB", "temporal"] < errors["topB", "none"] / 4
    monkeypatch.setattr(walks, "KEPT_BYTES", 1)
    assert seen[0] is seen[0] and seen[1] is not seen[1]


def test_frames_enter_only_the_keys_of_jobs_that_read_them(tmp_path, filmed):
    def keys(**changes):
        plan, _ = planned(study(tmp_path, **filmed, **changes))
        return {(cell.backbone, cell.occlusion): key for cell, [(_, key)] in plan.scores.items()}

    both = {"backbones": ["knn", TINY], "occlusions": ["topB", "fence"]}
    before = keys(**both)
    assert keys(occlusions=["topB"]).items() < before.items()
    walk, numbers = read_walk(file := tmp_path / "data/frames/p3/b.npz")
    write_walk(file, walk.mirrored(), numbers)
    assert [cell for cell, key in keys(**both).items() if key == before[cell]] == [
        ("knn", "clean"),
        ("knn", "topB"),
    ]


def test_a_short_walk_is_scored_and_one_with_nothing_left_is_a_miss(tmp_path, filmed):
    everything = {"wall": {"height": 1, "duration": 1}}
    restoration = {"modes": ["none", "specific"], "methods": ["temporal"]}
    changes = {"backbones": ["knn", TINY], "occlusions": [everything], "restoration": restoration}
    results, _ = perform(study(tmp_path, **filmed, **changes))
    table = predictions(tmp_path / "out")
    assert len(table) == 2 * 3 * 4 and table["sample"].str.endswith("short").mean() == 0.5
    assert (table["predicted"] == MISSED).tolist() == (table["occlusion"] == "wall").tolist()
    write_report(results)
    assert results.cells.query("occlusion == 'wall'")["accuracy"].tolist() == [0] * 4
    # With four people enrolled, even last place is within rank 5.
    assert results.identification.query("occlusion == 'wall'")["rank5"].tolist() == [0] * 4


def test_a_miss_counts_against_a_class_too(tmp_path):
    results, _ = perform(study(tmp_path, occlusions=[{"wall": {"height": 1, "duration": 1}}]))
    write_report(results)
    assert results.cells.query("occlusion == 'wall'")["balanced_accuracy"].item() == 0


def test_frames_that_were_not_kept_are_asked_for_before_anything_runs(tmp_path, filmed):
    prepare(tmp_path / "raw", tmp_path / "data", size=32)
    (tmp_path / "space.yaml").write_text("neighbours: {low: 1, high: 2}")
    tuned = {"knn": {"search": {"space": "space.yaml", "under": ["gaps"]}}}
    for changes in {"backbones": ["gaitbase"]}, {"occlusions": ["wall"]}, {"backbones": [tuned]}:
        with pytest.raises(InputError, match=r"gaitray prepare SOURCE .* --frames"):
            planned(study(tmp_path, **filmed, **changes))


def test_the_manuals_own_classes_run_on_workers(tmp_path):
    (tmp_path / "mine.py").write_text(manual_code("sequences.md"))
    file = study(
        tmp_path,
        include="mine.py",
        backbones=[{"gru": {"steps": 3}}, TINY],
        occlusions=["flicker"],
        restoration={"modes": ["none", "specific"], "methods": ["previous"]},
    )
    assert "Estimated time" in gaitray.plan(file, out=tmp_path / "out")
    command("run", file, "--out", tmp_path / "out")
    results = gaitray.load_results(tmp_path / "out")
    assert set(results.cells["state"]) == {"done"} and len(results.cells) == 6
    assert results.restoration["psnr"].diff().iloc[1] > 3
    assert (tmp_path / "out/examples/flicker.png").is_file()


def test_predict_reads_the_frames_of_new_walks(tmp_path, filmed):
    restoration = {"modes": ["specific"], "methods": ["temporal"]}
    file = study(tmp_path, backbones=[TINY], occlusions=["fence"], restoration=restoration)
    predict = partial(gaitray.predict, file, "occlusion=fence", out=tmp_path / "out", workers=1)
    with pytest.raises(InputError, match="--occlude"):
        predict(tmp_path / "data")
    with pytest.raises(InputError, match="--frames"):
        predict(tmp_path / "data/gei", occlude=True)
    table = predict(tmp_path / "data", occlude=True).table
    assert len(table) == 12 and table["p_male"].nunique() > 3
