"""Whatever kills a run, at most one more gives the undisturbed result and redoes nothing."""

import os
import random
import re
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from functools import partial

import pandas as pd
import psutil
import pytest

from tests.helpers import (
    PLUGIN,
    Command,
    gaitray,
    mlflow_runs,
    perform,
    predictions,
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
    _check_offline(command.family())
    os.kill(min(sweep.workers()), signal.SIGKILL)
    sweep.gate.unlink()
    assert "raylet" not in command.finish()
    sweep.check()


def _check_offline(family):
    """Ray's dashboard calls cloud metadata services, and nothing may listen beyond loopback."""
    hosts = set()
    for process in family:
        with suppress(psutil.NoSuchProcess):
            assert "dashboard/dashboard.py" not in " ".join(process.cmdline())
            ends = (end for link in process.net_connections() for end in (link.laddr, link.raddr))
            hosts |= {(end.ip.removeprefix("::ffff:"), process.name()) for end in ends if end}
    assert {host for host, _ in hosts} - {"::1"} == {"127.0.0.1"}, hosts


def _kill(command, moment, within):
    wait_for(moment)
    time.sleep(within)
    command.process.kill()
    command.finish(-signal.SIGKILL)


def _check_search(sweep, out):
    """The study holds searches, so their candidates and choices must come out the same too."""
    found, wanted = (pd.read_csv(f / "candidates.csv") for f in (out, sweep.folder / "reference"))
    pd.testing.assert_frame_equal(found.drop(columns="seconds"), wanted.drop(columns="seconds"))
    assert len(wanted) == 12


def test_a_driver_killed_again_and_again(sweep):
    """Each wreck is resumed twice: a copy to its end, in this process, and itself by a command."""
    sweep.write("centroid", search=True, repeats=1)
    chance, planned = random.Random(0), sweep.out / ".gaitray/plan.json"
    moments = [(planned.exists, 0), (planned.exists, 8)]  # the second is while Ray starts
    moments += [(lambda n=n: len(stored(sweep.out)) >= n, 0.2) for n in (1, 8, 16, 28, 40)]
    for number, (moment, delay) in enumerate(moments):
        before = stored(sweep.out)
        _kill(Command(*sweep.run, "--workers", 2), moment, delay * chance.uniform(0, 0.5))
        assert before.items() <= stored(sweep.out).items()
        copy = shutil.copytree(sweep.out, sweep.folder / f"wreck{number}")
        perform(sweep.study, copy)
        pd.testing.assert_frame_equal(predictions(copy), sweep.reference)
        _check_search(sweep, copy)
    sweep.finish("--workers", 1)
    sweep.check()
    _check_search(sweep, sweep.out)


def _is_logging(out):
    address = f"{(out / 'mlflow.db').as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
        return database.execute("select * from runs").fetchone()


@pytest.mark.parametrize("written", ["predictions.parquet", "mlflow.db", "a run"])
def test_a_driver_killed_while_publishing(sweep, written):
    sweep.write("centroid", search=True, repeats=1)
    whole = ["--store", sweep.folder / "reference/store"]
    moment = partial(_is_logging, sweep.out) if written == "a run" else (sweep.out / written).exists
    _kill(Command(*sweep.run, *whole), moment, 0)
    assert "Jobs:" not in sweep.finish(*whole)
    sweep.check()
    _check_search(sweep, sweep.out)
    assert len(mlflow_runs(sweep.out, "search")) == 12


def test_an_interrupted_run_says_how_to_resume(sweep):
    sweep.write("centroid", "gpu").gate.touch()
    first = Command(*sweep.run)
    wait_for(sweep.workers)
    os.killpg(first.process.pid, signal.SIGINT)  # a terminal sends Ctrl-C to the whole group
    first.finish(130)
    sweep.gate.unlink()

    before, second = len(stored(sweep.out)), Command(*sweep.run)
    wait_for(lambda: len(stored(sweep.out)) > before + 2)
    sweep.gate.touch()
    second.process.terminate()
    for output in (first.output, second.finish(143)):
        assert "Run the same command again to resume" in output and "***" not in output
    sweep.gate.unlink()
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
    assert re.search(r"oops</b>' \(plugin.py, line \d+: raise KeyError", output)
    assert "Jobs: 19 of 55 done, 36 failed" in output
    logs = [log.read_text() for log in (sweep.out / "failures").glob("fit-broken-*")]
    assert [(log.count("about to break\n"), log.count("Traceback")) for log in logs] == [(4, 4)] * 6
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
