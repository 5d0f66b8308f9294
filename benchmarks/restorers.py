"""Every restorer on real GEIs of unseen subjects: quality, and CPU time to train.

    python benchmarks/restorers.py CASIA_B_GEI_FOLDER VIEW RESULTS.jsonl

Each finished fit is appended to RESULTS.jsonl, and is not repeated by the next run.
"""

import argparse
import json
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from gaitray.images import digest, read_grey, resize
from gaitray.jobs.process import prepare_process
from gaitray.model import Context
from gaitray.occlusion import FAMILIES, hide
from gaitray.restorers import RESTORERS, quality

OCCLUSIONS = FAMILIES["block"] | FAMILIES["component"]
FOLDS = 3


def load(folder, view):
    """The images, and the fold of each: sorted subjects are dealt out in turn."""
    paths = sorted(folder.glob(f"*/*/{view}.*"))
    if not paths:
        raise SystemExit(f"{folder} holds no SUBJECT/WALK/{view}.* images")
    _, subjects = np.unique([path.parts[-3] for path in paths], return_inverse=True)
    return resize(np.stack([read_grey(path) for path in paths]), 64), subjects % FOLDS


def measure(restorer, occlusion, training, test, seed):
    start = time.process_time()
    restore = restorer.fit(training, [occlusion], Context(seed=seed))
    seconds = time.process_time() - start
    masks = occlusion.masks(test)
    scores = quality(test, restore(hide(test, masks), masks), masks)
    return {"seconds": seconds} | {name: values.tolist() for name, values in scores.items()}


def run(args):
    images, folds = load(args.folder, args.view)
    args.results.touch()
    done = {row["key"]: row for row in map(json.loads, args.results.read_text().splitlines())}
    for name, method, fold in product(args.occlusions, args.methods, args.folds):
        restorer, occlusion = RESTORERS[method](), OCCLUSIONS[name]
        data = digest(images), digest(occlusion.masks(images))
        key = repr((restorer, restorer.version, name, fold, *data))
        if key not in done:
            training, test = images[folds != fold], images[folds == fold]
            done[key] = {"key": key} | measure(restorer, occlusion, training, test, seed=fold)
            with args.results.open("a") as file:
                print(json.dumps(done[key]), file=file)
        yield {"occlusion": name, "method": method} | done[key]


def summarise(fits):
    scores = ["psnr", "psnr_hidden", "ssim"]
    images = fits.explode(scores).astype(dict.fromkeys(scores, float))
    means = images.groupby("method")[scores].mean()
    means["seconds"] = fits.groupby("method")["seconds"].mean()
    table = images.pivot_table("psnr", "method", "occlusion", sort=False).join(means)
    print(table.round(3).to_string())
    for rival in ("gan", "linear"):
        if {"best", rival} <= set(means.index):
            gain = means.psnr["best"] - means.psnr[rival]
            cost = means.seconds["best"] / means.seconds[rival]
            print(f"best against {rival}: {gain:+.2f} dB in {cost:.3f} times the training time")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("view")
    parser.add_argument("results", type=Path)
    parser.add_argument("--methods", nargs="+", choices=RESTORERS, default=list(RESTORERS))
    six = ["leftA", "leftB", "topB", "topD", "head", "lc"]
    parser.add_argument("--occlusions", nargs="+", choices=OCCLUSIONS, default=six)
    parser.add_argument("--folds", nargs="+", type=int, choices=range(FOLDS), default=range(FOLDS))
    args = parser.parse_args()
    prepare_process()
    summarise(pd.DataFrame(run(args)))


if __name__ == "__main__":
    main()
