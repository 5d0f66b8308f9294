"""The occlusion paper's kind of grid through `gaitray run`, against the textbook sweep.

It has 18 occlusions, three modes, two tasks and two backbones, with a fifth of the default epochs
on half of the default walkers, and so a tenth of the `gan`'s steps. The textbook sweep runs one
occlusion and one task of it, and its time is scaled by the number of trials.
"""

import argparse
import tempfile
from pathlib import Path

from harness import GAITRAY, heading, model_share, row, script, share_splits, timed, write_study

import gaitray
from gaitray.occlusion import FAMILIES

FOLDS = 2

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--subjects", type=int, default=60)
parser.add_argument("--epochs", type=int, default=3)
parser.add_argument("--steps", type=int, default=120)
options = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    out, shared = Path(folder, "out"), Path(folder, "data.npz")
    study = write_study(
        folder,
        data={"path": "generated", "generated": {"subjects": options.subjects, "seed": 9}},
        tasks=["gender", "age"],
        occlusions=["block", "component"],
        restoration={
            "modes": ["none", "specific", "general"],
            "methods": [{"gan": {"steps": options.steps}}],
        },
        backbones=[{name: {"epochs": options.epochs}} for name in ("cnn", "resnet18")],
        validation={"folds": FOLDS, "repeats": 1},
    )
    share_splits(study, shared, FAMILIES["block"])
    ours = timed(*GAITRAY, "run", study, "--out", out)
    stock = script("stock.py", shared, options.epochs, options.steps)
    trials, seconds = map(float, stock.output.splitlines()[-1].split())
    cells = gaitray.load_results(out).cells
    # The clean cells are left out of the scaling, to the baseline's gain.
    whole = stock.seconds + seconds * (FOLDS * sum(cells["occlusion"] != "clean") / trials - 1)
    heading("Work", "gaitray", "Cores' time in models", "Stock", "Stock, extrapolated", "Ratio")
    row(
        f"{len(cells)} cells, {FOLDS} splits",
        ours,
        f"{model_share(out, ours):.1%}",
        f"{trials:.0f} trials: {stock}",
        f"{whole:,.0f} s",
        f"{whole / ours.seconds:.1f}x",
    )
