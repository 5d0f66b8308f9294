"""How well one search uses its workers: a real `cnn` on one and two, and sleeping fits on 32."""

import tempfile
from pathlib import Path

import numpy as np
from harness import HERE, write_study

from gaitray.cluster.ray_tune import TuneExecutor
from gaitray.planning.plan import add_job
from gaitray.spec.study import read_study
from gaitray.workflows.options import Options
from gaitray.workflows.plan import folder_of, plan_study

SLOTS, TRIALS = 32, 200


def search(folder, workers, backbone, **more):
    """Runs the study's one search, and returns the notes of its jobs, the last one's last."""
    data = {"path": "generated", "size": 32, "generated": {"differences": "head"}}
    given = {"data": data, "tasks": "gender", "validation": {"search_subjects": 60}}
    study = read_study(write_study(folder, backbones=[backbone], **given, **more))
    options = Options(out=Path(folder, str(workers)))
    plan, progress = plan_study(study, folder_of(study, options), options, cached=False)
    [(_, last)], jobs = plan.searches, {}
    add_job(jobs, last)
    runner = plan.job_runner(progress.store)
    TuneExecutor(None, workers, None)(list(jobs.values()), runner, lambda event: None)
    return [progress.store.notes(key) for key in jobs]


def two_workers(folder):
    spans, found = [], []
    for workers in (1, 2):
        notes = search(folder, workers, {"cnn": {"epochs": 6, "search": {"trials": 30}}})
        first = min(note["started"] for note in notes if "result" in note)
        spans.append(notes[-1]["started"] + notes[-1]["seconds"] - first)
        found.append([candidate | {"seconds": 0} for candidate in notes[-1]["candidates"]])
    print(f"One worker: {spans[0]:.1f} s; two: {spans[1]:.1f} s; {spans[0] / spans[1]:.2f}x.")
    print(f"The candidates and their scores are the same: {found[0] == found[1]}")


def many_slots(folder):
    (log := Path(folder, "log")).mkdir()
    Path(folder, "sleeper-space.yaml").write_text("level: {low: 0.0, high: 1.0}")
    sleeper = {"slots": SLOTS, "log": str(log), "search": {"trials": TRIALS}}
    notes = search(folder, SLOTS, {"sleeper": sleeper}, include=str(HERE / "sleeping.py"))
    start, end = np.vstack([np.loadtxt(f, ndmin=2) for f in log.iterdir() if f.stat().st_size]).T
    span = notes[-1]["started"] + notes[-1]["seconds"] - start.min()
    busy = (end - start).sum() / SLOTS / span
    print(f"{TRIALS} trials kept {SLOTS} slots {busy:.1%} busy, for {span:.0f} s once all were up.")


if __name__ == "__main__":
    for measure in (two_workers, many_slots):
        with tempfile.TemporaryDirectory() as scratch:
            measure(scratch)
