"""Whole-process timing, and the data that gaitray and a baseline both read."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np
import psutil
import yaml

import gaitray
from gaitray.occlusion import FAMILIES, hide
from gaitray.planning.cohort import load_cohort
from gaitray.spec.study import read_study

HERE = Path(__file__).resolve().parent
GAITRAY = (sys.executable, "-m", "gaitray")
OCCLUSIONS = FAMILIES["block"] | FAMILIES["component"]


class Timing(NamedTuple):
    seconds: float
    gigabytes: float  # the peak of resident memory, summed over the process and its children
    output: str

    def __str__(self):
        digits = 2 if self.seconds < 3 else 1 if self.seconds < 30 else 0
        return f"{self.seconds:.{digits}f} s, {self.gigabytes:.1f} GB"


def timed(*command, cwd=None, until=lambda: False):
    """Runs to its end, or is stopped as soon as `until` holds."""
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=errors, cwd=cwd)
        while process.poll() is None and not until():
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.01 + min(1, (time.perf_counter() - start) / 20))
        seconds = time.perf_counter() - start
        output.seek(0), errors.seek(0)
        if process.returncode:
            sys.exit(errors.read())
        if process.returncode is None:
            family = [process, *process.children(recursive=True)]
            for member in family:
                member.terminate()
            psutil.wait_procs(family)
        return Timing(seconds, peak / 1e9, output.read())


def script(name, *arguments):
    return timed(sys.executable, HERE / name, *arguments)


def forecast(study, out):
    """The time that `plan` foretells, and the seconds that it takes to."""
    timing = timed(*GAITRAY, "plan", study, "--out", out)
    return re.search("Estimated time: (.*?) with", timing.output)[1], timing.seconds


def heading(*names):
    print()
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def write_study(folder, name="study", **study):
    path = Path(folder, f"{name}.yaml")
    path.write_text(yaml.safe_dump(study))
    return path


def share_splits(study, path, occlusions=()):
    """Saves the study's images, first task's labels and folds. Fold -1 is never tested."""
    cohort = load_cohort(read_study(study), None)
    splits, images = cohort.splits.splits, cohort.dataset.images
    fold = np.full((splits[-1].repeat + 1, len(images)), -1)
    for split in splits:
        fold[split.repeat, split.test] = split.fold
    labels = next(iter(cohort.codes.values())).astype(np.int64)
    occluded = [hide(images, OCCLUSIONS[name].masks(images)) for name in occlusions]
    np.savez(path, images=images, labels=labels, fold=fold, occluded=occluded)
    return fold


def model_share(out, timing):
    """Of all the cores' time from the command's start to its end, that spent inside models."""
    progress = gaitray.status(out)
    seconds = sum(progress.store.notes(key)["model_seconds"] for key in progress.index.jobs)
    return seconds / os.cpu_count() / timing.seconds
