"""What a user learns of a job that fails, crashes or freezes."""

import os
import subprocess
import sys

import pandas as pd
import psutil
import pytest

import gaitray as api
from gaitray.cluster.events import Done, Failed
from gaitray.cluster.ray_tune import TuneExecutor
from gaitray.workflows import doctor
from tests.helpers import GAITRAY, PLUGIN, gaitray, planned, predictions, write_study

SPLITS = {"folds": 2, "repeats": 1}


def mishaps(sweep, *kinds):
    backbones = [{"mishap": {"name": k, "does": k, "log": str(sweep.log)}} for k in kinds]
    return write_study(sweep.folder, include=PLUGIN, backbones=backbones, validation=SPLITS)


def test_a_crash_is_explained_and_the_job_tried_again(sweep):
    output = gaitray("run", mishaps(sweep, "segfault", "exit", "kill", "term"), "--out", sweep.out)
    for kind, cause in {
        "segfault": "crashed: SIGSEGV, Segmentation fault (plugin.py, line",
        "exit": "SystemExit: no licence (plugin.py, line",
        "kill": "killed by SIGKILL (most often for lack of memory) after printing: about to kill",
        "term": "its worker was ended by SIGTERM",
    }.items():
        [log] = (sweep.out / "failures").glob(f"fit-{kind}-*.log")
        assert cause in output and str(log) in output
        assert f"\nabout to {kind}\n" in log.read_text()
    assert ": ctypes.string_at(0))" in output


def test_frozen_workers_are_replaced_and_a_busy_one_is_not(sweep):
    plan, progress = planned(mishaps(sweep, "stop", "hang", "compute"))
    events, stopped = [], []

    def listen(event):
        events.append(event)
        if isinstance(event, Done) and len(progress.store.jobs()) == len(plan.jobs):
            family = psutil.Process().children(recursive=True)
            stopped[:] = [process for process in family if process.status() == "stopped"]

    executor = TuneExecutor(workers=3, frozen_seconds=6)
    executor(list(plan.jobs.values()), plan.job_runner(progress.store), listen)
    reasons = sorted(event.reason for event in events if isinstance(event, Failed))
    assert len(reasons) == 2, reasons
    hang, stop = reasons
    assert "fit hang: its worker froze: training made no step for 6 s" in hang
    assert hang.endswith("time.sleep(1000))") and "fit stop: its worker froze" in stop
    assert set(progress.store.jobs()) == set(plan.jobs) and not stopped


def test_debug_gives_the_same_predictions_without_ray(sweep):
    sweep.write("centroid", "gpu", search=True, repeats=1)
    watched = [sys.executable, "-X", "importtime", *GAITRAY[1:]]
    assert " ray\n" not in gaitray(*sweep.run, "--debug", "--gpus", 0, program=watched)
    pd.testing.assert_frame_equal(predictions(sweep.out), sweep.reference)
    assert len(sweep.workers()) == 1


def test_python_can_debug_too(sweep):
    sweep.write("centroid", repeats=1)
    code = "import os, sys, gaitray; gaitray.run(*sys.argv[1:], debug=True); print(os.getpid())"
    said = gaitray(sweep.study, sweep.out, program=[sys.executable, "-c", code])
    assert sweep.workers() == {int(said.split()[-1])}
    sweep.check()


def test_python_can_ask_the_doctor(monkeypatch, capsys):
    asked = []
    monkeypatch.setattr(doctor, "probe", lambda address, store, _: asked.append(address) or [])
    assert api.doctor(address="127.0.0.1:1") is False and asked == ["127.0.0.1:1"]
    assert "no node with a core" in capsys.readouterr().out


def test_under_debug_prints_breakpoints_and_tracebacks_work(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONBREAKPOINT", raising=False)
    (tmp_path / "mine.py").write_text(
        "from gaitray.classifiers import BACKBONES as BUILT_IN\n"
        "class Mine(BUILT_IN['forest']):\n"
        "    def fit(self, inputs, labels, context):\n"
        "        print('hello')\n"
        "        breakpoint()\n"
        "        return 1 / 0\n"
        "BACKBONES = {'mine': Mine}\n"
    )
    study = write_study(tmp_path, include="mine.py", backbones=["mine"], validation=SPLITS)
    command = [*GAITRAY, "run", study, "--out", tmp_path / "out", "--debug"]
    ended = subprocess.run(
        command, input="inputs.shape[1:]\nc\nq\n", capture_output=True, text=True
    )
    assert "hello" in ended.stdout and "(Pdb) (32, 32)" in ended.stdout
    assert 'mine.py", line 6, in fit\n    return 1 / 0' in ended.stderr
    assert ended.returncode == 130


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs Linux")
def test_one_allowed_core_and_no_home_give_one_worker(sweep):
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0))), *GAITRAY]
    sweep.write("centroid", repeats=3).finish(program=pinned, HOME=os.devnull)
    assert len(sweep.workers()) == 1
