"""How busy Tune keeps many slots, and what each job costs the driver, with jobs that only sleep.

The graph is the planner's own for the paper's grid: 18 occlusions, three modes, two tasks and
12 splits. Four backbones make 440 cells.
"""

import argparse
import os
import resource
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import write_study

from gaitray.cluster.ray_tune import TuneExecutor
from gaitray.jobs.base import Job
from gaitray.results.folder import OutputFolder
from gaitray.spec.study import read_study
from gaitray.store import Output
from gaitray.workflows.options import Options
from gaitray.workflows.plan import plan_study


@dataclass(frozen=True, eq=False)
class Sleep(Job):
    kind = "sleep"

    stands_for: str
    seconds: float
    after: tuple[Job, ...]

    def run(self, runner):
        start = time.time()
        time.sleep(self.seconds)
        return Output(notes={"start": start, "end": time.time(), "worker": os.getpid()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, default=32)
    parser.add_argument("--repeats", type=int, default=4, help="of three folds")
    parser.add_argument("--backbones", type=int, default=4)
    parser.add_argument("--fit", type=float, default=10, help="seconds of a fit or a restore")
    parser.add_argument("--score", type=float, default=0.05, help="seconds of any other job")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        study = write_study(
            folder,
            data={"path": "generated", "size": 16},
            validation={"folds": 3, "repeats": options.repeats},
            tasks=["gender", "age"],
            occlusions=["block", "component"],
            restoration={"modes": ["none", "specific", "general"]},
            backbones=[{"knn": {"neighbours": list(range(1, options.backbones + 1))}}],
        )
        plan, progress = plan_study(
            read_study(study), OutputFolder(Path(folder)), Options(), cached=False
        )
        jobs = {}
        for key, job in plan.jobs.items():
            seconds = options.fit if job.kind in ("fit", "restore") else options.score
            after = tuple(jobs[need.key] for need in job.needs)
            jobs[key] = Sleep(key, seconds, after, title=job.title)

        used, began = time.process_time(), time.time()
        runner = plan.job_runner(progress.store)
        TuneExecutor(workers=options.slots)(list(jobs.values()), runner, lambda event: None)
        used = time.process_time() - used
        notes = [progress.store.notes(job.key) for job in jobs.values()]

    start, end, worker = (np.array([n[name] for n in notes]) for name in ("start", "end", "worker"))
    # The slots share this machine's few cores, so starting them is slow as it is on no cluster.
    staffed = max(start[worker == one].min() for one in np.unique(worker)[: options.slots])

    def busy(since):
        return (end - start.clip(min=since)).clip(min=0).sum() / options.slots / (end.max() - since)

    print(f"{len(plan.scores):,} cells, {len(jobs):,} jobs, {len(set(worker))} workers")
    print(f"All were up after {staffed - began:.0f} s, and done after {end.max() - began:.0f} s")
    print(f"Busy from then on: {busy(staffed):.1%}; from the very start: {busy(began):.1%}")
    print(f"Driver: {1000 * used / len(jobs):.2f} ms of CPU a job ({used:.0f} s in all)")
    print(
        f"Driver's peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB"
    )


if __name__ == "__main__":
    main()
