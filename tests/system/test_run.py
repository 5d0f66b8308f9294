"""One study with real networks, through the real command, and all that a user does with it."""

import re
import shutil
import sys

import pandas as pd
import pytest

import gaitray as api
from gaitray.results.folder import OutputFolder
from tests.helpers import (
    GAITRAY,
    gaitray,
    manual_code,
    mlflow_runs,
    planned,
    predictions,
    stored,
    write_geis,
    write_study,
)

pytestmark = pytest.mark.xdist_group("run")

HOSTILE = "=1+1 <i>50%_&"
GRID = {
    "data": {"path": "Gänge 1", "size": 32},
    "tasks": ["gender"],
    "occlusions": ["topB"],
    "restoration": {
        "modes": ["none", "specific", "general"],
        "methods": [{"gan": {"steps": 3, "size": 32, "width": 4}}],
    },
    "backbones": [{"forest": {"trees": 5, "name": HOSTILE}}, {"cnn": {"epochs": 1, "width": 4}}],
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("run")
    write_geis(home / "Gänge 1")
    (home / "Gänge 1/001.png").write_bytes(b"\x89PNG cut short")
    write_study(home, **GRID)
    trace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-o",
        "trace",
        "-e",
        "bind,connect,sendto,sendmsg",
    ]
    program = [*trace, *GAITRAY] if shutil.which("strace") else GAITRAY
    output = gaitray("run", "study.yaml", "--out", "out", "--workers", 2, program=program, cwd=home)
    (home / "output").write_text(output)
    return home


def test_it_listens_on_and_connects_to_loopback_only(home):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    trace = (home / "trace").read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace))
    assert "bind(" in trace and addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_the_outputs_agree_with_each_other(home):
    results = api.load_results(home / "out")
    runs = {
        tuple(run.data.params[axis] for axis in results.cells.columns[:6]): run
        for run in mlflow_runs(home / "out")
    }
    assert len(runs) == len(results.cells) == 8
    for cell in results.cells.itertuples(index=False):
        assert runs[cell[:6]].data.metrics["balanced_accuracy"] == cell.balanced_accuracy
    metrics = runs["gender", "cnn", "clean", "topB", "none", "none"].data.metrics
    assert {"low", "split_accuracy/1.2", "occluded_against_clean/clean/cohort_p_adjusted"} <= set(
        metrics
    )
    assert list(results.restoration["mode"]) == ["none", "specific", "general"]
    assert set(results.cells["backbone"]) == {HOSTILE, "cnn"}
    assert "'=1+1" in (home / "out/cells.csv").read_text()
    assert (home / "out/examples/topB.png").exists()
    [study] = mlflow_runs(home / "out", "study")
    kept = {file.name for file in (home / "out/mlflow-artifacts" / study.info.run_id).rglob("*.*")}
    shown = {
        file.name for name in ("tables", "figures") for file in (home / "out" / name).iterdir()
    }
    assert {"report.html", "study.json", "predictions.parquet", *shown} <= kept
    assert "topB.png" not in kept


def test_an_unreadable_image_is_named_before_training(home):
    output = (home / "output").read_text()
    assert output.count("001.png") == 1 and output.index("001.png") < output.index("Jobs:")


def test_a_second_run_trains_nothing_and_loads_neither_ray_nor_mlflow(home):
    before = stored(home / "out"), (home / "out/mlflow.db").read_bytes()
    program = [sys.executable, "-X", "importtime", "-m", "gaitray"]
    output = gaitray("run", "study.yaml", "--out", "out", program=program, cwd=home)
    assert not re.findall(r"\| +(ray|mlflow|torch|sklearn|matplotlib)$", output, re.M)
    assert "balanced accuracy" in output
    assert (stored(home / "out"), (home / "out/mlflow.db").read_bytes()) == before
    assert "8 done" in gaitray("status", home / "out") and api.status(home / "out").done


def test_one_worker_from_python_gives_the_same_predictions_as_two(home):
    script = (
        "import gaitray; print(len(gaitray.run('study.yaml', 'one', workers=1).cells), 'cells!')"
    )
    assert "8 cells!" in gaitray(
        "-c", script, program=[sys.executable], cwd=home, OMP_NUM_THREADS="2"
    )
    pd.testing.assert_frame_equal(
        predictions(home / "one"), predictions(home / "out"), check_exact=True
    )


def test_the_manuals_script_resumes_and_reads_a_study(home, monkeypatch):
    shutil.copytree(home / "out", home / "runs/mine")
    monkeypatch.chdir(home)
    exec(manual_code("mlflow.md"), names := {})
    assert len(names["results"].cells) == 8


def test_plan_counts_what_an_edit_adds_and_stores_nothing(home):
    before = stored(home / "out")
    wider = write_study(home, "wider.yaml", **GRID | {"occlusions": ["topB", "leftA"]})
    output = gaitray("plan", wider, "--out", home / "out")
    assert "14 cells over 6 splits: 8 done, 6 waiting" in output and "Estimated time" in output
    assert re.search(r"fit +12 +0 to run", output) and stored(home / "out") == before
    assert api.plan(home / "study.yaml", home / "out").endswith("Nothing is left to run.")


def test_compare_gives_the_figure_of_the_report(home):
    table = api.load_results(home / "out").comparisons
    row = table.query("question == 'occluded against clean' and backbone_a == 'cnn'").iloc[0]
    output = gaitray("compare", home / "out", "backbone=cnn,occlusion=topB", "occlusion=clean")
    assert f"{abs(100 * row.estimate):.1f}" in output and "McNemar" in output
    cell = api.load_results(home / "out").cells.query("backbone == 'cnn' and mode == 'none'")
    assert api.compare(home / "out", cell.iloc[1], {"occlusion": "clean"}) == output.rstrip("\n")
    with pytest.raises(api.InputError, match="add backbone="):
        api.compare(home / "out", "mode=none", "mode=none")


def test_an_export_holds_no_person_and_rebuilds_every_number(home):
    gaitray("export", home / "out", home / "handed")
    assert {file.suffix for file in (home / "handed").glob("*.*")} == {
        ".csv",
        ".html",
        ".json",
        ".parquet",
    }
    rebuilt = ["cells.csv", "comparisons.csv", "report.html"]
    for name in rebuilt:
        (home / "handed" / name).unlink()
    gaitray("report", home / "handed")
    for name in rebuilt:
        assert (home / "handed" / name).read_bytes() == (home / "out" / name).read_bytes()


def test_a_folder_without_its_store_keeps_its_results_and_ones_own_figures(home):
    copy = shutil.copytree(home / "out", home / "copy", ignore=shutil.ignore_patterns("store"))
    (copy / "figures/mine.pdf").write_text("mine")
    api.write_report(copy)
    pd.testing.assert_frame_equal(predictions(copy), predictions(home / "out"))
    assert (copy / "figures/mine.pdf").read_text() == "mine"
    assert not list((copy / "mlflow-artifacts").rglob("mine.pdf"))
    runs = [run for kind in ("cell", "model", "study") for run in mlflow_runs(copy, kind)]
    assert len(runs) == 8 + 4 + 1 and {run.info.status for run in runs} == {"FINISHED"}

    edited = write_study(home, "edited.yaml", **GRID | {"backbones": ["knn"]})
    OutputFolder(copy).save(planned(edited, copy)[1].index)  # as an interrupted run leaves it
    with pytest.raises(api.InputError, match="no tables of its latest run"):
        api.export(copy, home / "stale")


def test_a_moved_folder_resumes(home):
    moved = shutil.copytree(home / "out", home / "moved 100%")
    before = stored(moved)
    assert str(moved / "report.html") in gaitray("run", home / "study.yaml", "--out", moved)
    ids = [{run.info.run_id for run in mlflow_runs(folder)} for folder in (moved, home / "out")]
    assert stored(moved) == before and ids[0] == ids[1] and len(ids[0]) == 8
    assert mlflow_runs(moved, "study")[0].info.artifact_uri.startswith(moved.as_uri())


def test_mistakes_give_one_message_and_no_training(tmp_path):
    def refusal(*options, **changes):
        study = write_study(tmp_path, **changes)
        output = gaitray("run", study, "--out", tmp_path / "out", *options, status=2)
        assert not stored(tmp_path / "out")
        return output.splitlines()

    [line] = refusal(oclusions=["head"])
    assert "study.yaml, line" in line and "Did you mean 'occlusions'" in line
    [line] = refusal(data={"path": "geis"})
    assert f"{tmp_path / 'geis'} does not exist" in line
    (tmp_path / "geis/ann").mkdir(parents=True)
    (tmp_path / "geis/ann/walk.png").write_text("not an image")
    [line] = refusal(data={"path": "geis"})
    assert "walk.png" in line
    assert (
        "Did you mean 'convnext_tiny'"
        in refusal(backbones=["knn", {"timm": {"model": "convnext_tini"}}])[-1]
    )
    assert "--gpus 64 asks for more GPUs" in refusal("--gpus", 64)[-1]
