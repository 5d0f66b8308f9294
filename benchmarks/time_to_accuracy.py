"""Accuracy, fit time and seed noise of backbones at their defaults, on the same splits.

    python benchmarks/time_to_accuracy.py [--casia-b GEI_FOLDER] [--casia-c PREPARED_FOLDER]

`compact` was developed on generated gender and on CASIA-B's view 090. Neither is used here.
"""

import argparse
import tempfile
from pathlib import Path

from harness import heading, row

import gaitray

BACKBONES = ["cnn", "compact", "logistic"]


def measure(name, data, task, seeds):
    validation = {"folds": 3, "repeats": 1, "seeds": seeds}
    study = {"data": data, "tasks": [task], "backbones": BACKBONES, "validation": validation}
    with tempfile.TemporaryDirectory() as out:
        results = gaitray.run(study | {"name": "accuracy"}, out)
        predictions, models, scores = results.predictions, results.models, results.cells
    right = predictions.assign(right=predictions["label"] == predictions["predicted"])
    by_class = right.groupby(["backbone", "fold", "seed", "label"], observed=True)["right"].mean()
    fits = 100 * by_class.groupby(["backbone", "fold", "seed"], observed=True).mean()
    noise = fits.groupby(["backbone", "fold"], observed=True).var().groupby("backbone").mean()
    seconds = models.set_index("backbone").eval("fit_seconds / splits")
    accuracy = scores.set_index("backbone")["balanced_accuracy"]
    cells = (
        f"{accuracy[b]:.1%} ± {noise.fillna(0)[b] ** 0.5:.1f}, {seconds[b]:.1f} s"
        for b in BACKBONES
    )
    row(name, *cells, f"{seconds['compact'] / seconds['cnn']:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--casia-b", type=Path)
    parser.add_argument("--casia-c", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    heading("Task", *BACKBONES, "compact's share of cnn's time")
    walkers = {"path": "generated", "generated": {"subjects": 72, "seed": 9}}
    measure("Generated age", walkers, "age", given.seeds)
    if given.casia_b:
        view = {"path": str(given.casia_b.resolve()), "where": {"view": ["036"]}}
        measure("CASIA-B condition, view 036", view, "condition", given.seeds)
    if given.casia_c:
        folder = {"path": str(given.casia_c.resolve())}
        measure("CASIA-C condition", folder, "condition", given.seeds)
