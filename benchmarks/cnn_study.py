"""One `cnn` study through `gaitray run` and through a plain PyTorch script, whole process.

Both get the same generated walkers, folds and recipe, and one worker a core.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from harness import GAITRAY, HERE, job_seconds, share_splits, timed, write_study

import gaitray

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, default=128)
parser.add_argument("--epochs", type=int, default=2)
parser.add_argument("--subjects", type=int, default=120)
parser.add_argument("--folds", type=int, default=2)
parser.add_argument("--repeats", type=int, default=2)
options = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    out, shared = Path(folder, "out"), Path(folder, "data.npz")
    study = write_study(
        folder,
        data={
            "path": "generated",
            "size": options.size,
            "generated": {"subjects": options.subjects},
        },
        tasks=["gender"],
        backbones=[{"cnn": {"epochs": options.epochs}}],
        validation={"folds": options.folds, "repeats": options.repeats},
    )
    share_splits(study, shared)
    ours = timed(*GAITRAY, "run", study, "--out", out)
    plain = timed(sys.executable, HERE / "plain_cnn.py", shared, "--epochs", options.epochs)
    accuracies = {
        "gaitray": (ours, gaitray.load_results(out).cells["balanced_accuracy"].item()),
        "plain": (plain, json.loads(plain.output)["balanced_accuracy"]),
    }
    print(f"Generated walkers: {vars(options)}")
    for name, (timing, accuracy) in accuracies.items():
        print(f"{name:8}{timing.seconds:7.1f} s{timing.gigabytes:6.1f} GB  accuracy {accuracy:.3f}")
    print(f"Ratio: {plain.seconds / ours.seconds:.2f}x")
    print(f"Share of cores' time in jobs: {job_seconds(out) / os.cpu_count() / ours.seconds:.0%}")
