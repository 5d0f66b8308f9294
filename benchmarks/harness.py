"""Whole-process timing, and the data that gaitray and a plain script both read."""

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

from gaitray import runner
from gaitray.study.folder import Folder
from gaitray.study.spec.study import read_study

HERE = Path(__file__).parent
GAITRAY = (sys.executable, "-m", "gaitray")


class Timing(NamedTuple):
    seconds: float
    gigabytes: float  # the peak, summed over the process and its children
    output: str


def timed(*command):
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=errors)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.01 + min(1, (time.perf_counter() - start) / 20))
        seconds = time.perf_counter() - start
        output.seek(0), errors.seek(0)
        if process.returncode:
            sys.exit(errors.read())
        return Timing(seconds, peak / 1e9, output.read())


def write_study(folder, **study):
    path = Path(folder) / "study.yaml"
    path.write_text(yaml.safe_dump(study))
    return path


def share_splits(study, path):
    """Saves the study's images, labels and folds for a plain script. Fold -1 is never tested."""
    study, options = read_study(study), runner.Options(Path(path).parent / "unused")
    cohort = runner.plan_and_progress(study, Folder(options.out), options, cached=False)[0].cohort
    splits = cohort.splits.splits
    fold = np.full((splits[-1].repeat + 1, len(cohort.labels)), -1)
    for split in splits:
        fold[split.repeat, split.test] = split.fold
    [labels] = cohort.codes.values()
    np.savez(path, images=cohort.dataset.images, labels=labels.astype(np.int64), fold=fold)


def job_seconds(out):
    """The time that workers spent inside jobs."""
    progress = Folder(Path(out)).progress()
    return sum(progress.store.notes(key)["seconds"] for key in progress.index.jobs)
