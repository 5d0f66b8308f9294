"""Each network through `gaitray run`, through the plain script, and at the limit.

Both sides get the same generated walkers, folds and recipe, and one fit for each core.
"""

import argparse
import os
import tempfile
from pathlib import Path

import limit
import plain
from harness import GAITRAY, heading, row, script, share_splits, timed, write_study

import gaitray

# The model, its size, its epochs or steps, and the subjects: minutes of the plain script each.
CASES = {
    "cnn-64": ("cnn", 64, 15, 80),
    "cnn-128": ("cnn", 128, 5, 120),
    "cnn-224": ("cnn", 224, 7, 120),  # its loss can stay flat for the first 300 steps
    "resnet18-64": ("resnet18", 64, 5, 80),
    "resnet18-224": ("resnet18", 224, 2, 36),
    "gan-64": ("gan", 64, 1200, 120),
}
DATA_SEED = 9  # other walkers than the ones that the fast paths were written on


def study_of(name, size, length, subjects):
    study = {
        "data": {"path": "generated", "size": size},
        "tasks": ["gender"],
        "backbones": [{name: {"epochs": length}}],
        "validation": {"folds": 2, "repeats": max(1, os.cpu_count() // 2)},
    }
    study["data"]["generated"] = {"subjects": subjects, "seed": DATA_SEED}
    if name == "gan":
        restoration = {"modes": ["specific"], "methods": [{"gan": {"steps": length}}]}
        study |= {"backbones": ["knn"], "occlusions": ["topB"], "restoration": restoration}
    return study


def compare(folder, name, size, length, subjects):
    study = write_study(folder, **study_of(name, size, length, subjects))
    out, shared = folder / "out", folder / "data.npz"
    fold = share_splits(study, shared, ["topB"] if name == "gan" else [])
    ours = timed(*GAITRAY, "run", study, "--out", out)
    theirs = script("plain.py", shared, name, length)
    results = gaitray.load_results(out)
    if name == "gan":
        trained, unit = 2 * len(fold) * length * plain.GAN_BATCH, f"{length} steps"
        psnr = results.restoration.query("method == 'gan'")["psnr"].item()
        quality = f"{psnr:.1f}, {float(theirs.output):.1f} dB"
    else:
        trained, unit = fold.size * length * plain.PASSES, f"{length} epochs"
        quality = f"{results.cells['balanced_accuracy'].item():.1%}, {float(theirs.output):.1%}"
    least = limit.operations(name, size, trained, fold.size) / limit.matrix_rate()
    work = f"`{name}` at {size} px: {fold.shape[1]} GEIs, {unit}"
    ratios = f"{theirs.seconds / ours.seconds:.2f}x", f"{least / ours.seconds:.0%}"
    row(work, ours, theirs, *ratios, quality)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    cases = parser.parse_args().cases
    print(f"{os.cpu_count()} cores; bfloat16: {limit.has_bf16('cpu')}")
    print(f"Matrix rate: {limit.matrix_rate() / 1e9:.0f} GFLOP/s")
    heading("Work", "gaitray", "Plain", "Ratio", "Of the limit", "Quality: ours, plain")
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(folder), *CASES[case])
