"""Whatever kills a run, at most one more gives the undisturbed result and redoes nothing."""

import os
import random
import shutil
import signal
import subprocess
import time

import pandas as pd
import pytest

from tests.helpers import (
    PLUGIN,
    Command,
    gaitray,
    mlflow_runs,
    stored,
    wait_for,
    write_study,
)


def test_a_killed_worker_needs_no_rerun_and_a_second_run_is_refused(sweep):
    sweep.write("centroid", search=True).gate.touch()
    command = Command(*sweep.run, "--workers", 2)
    wait_for(lambda: len(sweep.workers()) == 2)
    assert "Another gaitray run is using" in gaitray(*sweep.run, status=2)
    assert "0 done, 6 waiting" in gaitray("status", sweep.out, status=1)
    os.kill(min(sweep.workers()), signal.SIGKILL)
    sweep.gate.unlink()
    command.finish()
    sweep.check()


def _reached(sweep, milestone):
    match milestone:
        case "planned":
            return (sweep.out / ".gaitray/plan.json").exists()
        case "collected":
            return (sweep.out / "predictions.parquet").exists()
        case "making the database":
            return any(sweep.out.glob("*.db"))
        case "logging":
            return (sweep.out / "mlflow.db").exists()
    return len(stored(sweep.out)) >= milestone


MILESTONES = ["planned", "planned", 1, 8, 16, 28, 40, "collected", "making the database", "logging"]


@pytest.mark.parametrize(("seed", "milestone"), list(enumerate(MILESTONES)))
def test_a_killed_driver(sweep, seed, milestone):
    """The study holds searches, so their candidates and choices must come out the same too."""
    sweep.write("centroid", search=True, repeats=1)
    command = Command(*sweep.run, "--workers", 2)
    wait_for(lambda: _reached(sweep, milestone))
    time.sleep(random.Random(seed).random() * (4 * seed if milestone == "planned" else 0.2))
    command.process.kill()
    command.finish(-signal.SIGKILL)
    sweep.finish("--workers", 1)
    sweep.check()
    found, wanted = (pd.read_csv(sweep.folder / f / "candidates.csv") for f in ("out", "reference"))
    pd.testing.assert_frame_equal(found, wanted)
    assert len(mlflow_runs(sweep.out, "search")) == len(wanted) == 12


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupted_run_says_how_to_resume(sweep, number, status):
    sweep.write("centroid", "gpu")
    command = Command(*sweep.run)
    wait_for(lambda: len(stored(sweep.out)) > 5)
    sweep.gate.touch()
    # A terminal sends Ctrl-C to the whole group.
    (os.killpg if number == signal.SIGINT else os.kill)(command.process.pid, number)
    assert "Run the same command again to resume" in command.finish(status)
    assert "***" not in command.output
    sweep.gate.unlink()
    if number == signal.SIGTERM:
        gaitray("report", sweep.out)
        assert "waiting" in set(pd.read_csv(sweep.out / "cells.csv")["state"])
    sweep.finish()
    sweep.check()


@pytest.fixture
def small_disk(tmp_path):
    (tmp_path / "out").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=300k", "tmpfs", tmp_path / "out"]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    yield lambda: subprocess.run(["mount", "-o", "remount,size=64m", tmp_path / "out"], check=True)
    subprocess.run(["umount", "--lazy", tmp_path / "out"], check=True)


def test_a_full_disk_and_then_damage_to_the_store(sweep, small_disk):
    sweep.write("centroid", "gpu")
    assert "disk is full" in gaitray(*sweep.run, status=1)
    small_disk()
    truncated, missing, *_ = sorted(stored(sweep.out))
    truncated.write_bytes(truncated.read_bytes()[:-1])
    missing.unlink()
    intact = {file: mark for file, mark in stored(sweep.out).items() if file != truncated}
    gaitray(*sweep.run)
    assert intact and intact.items() <= stored(sweep.out).items()
    sweep.check()


def test_a_failing_job_fails_only_the_cells_that_need_it(sweep):
    backbones = ["centroid", {"centroid": {"name": "nan", "noise": 999}}]
    backbones += [{"broken": {"log": str(sweep.log)}}]
    study = write_study(sweep.folder, include=PLUGIN, occlusions=["topA"], backbones=backbones)
    output = gaitray("run", study, "--out", sweep.out, status=1)
    for text in (output, gaitray("status", sweep.out, status=1)):
        assert "2 done, 0 waiting, 4 failed" in text
        assert "fit nan: DivergedError: the loss is not finite\n  gender nan clean clean" in text
    assert len(list(sweep.log.iterdir())) == 6 * 4  # four attempts for each split
    page = (sweep.out / "report.html").read_text()
    assert "the loss is not finite" in page and "&lt;b&gt;oops" in page
    assert (
        sorted(run.info.status for run in mlflow_runs(sweep.out))
        == ["FAILED"] * 4 + ["FINISHED"] * 2
    )


def test_a_worker_gone_bad_is_replaced(sweep):
    validation = {"folds": 2, "repeats": 1}
    study = write_study(sweep.folder, include=PLUGIN, backbones=["poisoned"], validation=validation)
    gaitray("run", study, "--out", sweep.out, "--workers", 1)
    assert list(pd.read_csv(sweep.out / "cells.csv")["state"]) == ["done"]


def test_other_peoples_files_are_never_overwritten(sweep):
    study = write_study(sweep.folder)
    sweep.out.mkdir()
    (sweep.out / "report.html").write_text("my thesis")
    assert "holds other files" in gaitray("run", study, "--out", sweep.out, status=2)
    assert [file.read_text() for file in sweep.out.iterdir()] == ["my thesis"]
