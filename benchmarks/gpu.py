"""Fits an hour on one GPU: gaitray's models, several at a time, against the plain script's.

    PYTHONPATH=. python benchmarks/gpu.py

It needs PyTorch and the scientific stack, but neither Ray nor an installed gaitray. Each process
makes one fit before the clock starts. The walkers are generated.
"""

import argparse
import multiprocessing
import time
from functools import cache, partial

import numpy as np
import plain
import torch

from gaitray.classifiers import BACKBONES
from gaitray.data.generated import generate
from gaitray.model import Context
from gaitray.occlusion import FAMILIES, hide
from gaitray.restorers import RESTORERS

CASES = {"gan-64": ("gan", 64, 1200), "cnn-64": ("cnn", 64, 15), "cnn-224": ("cnn", 224, 15)}
OCCLUSION = FAMILIES["block"]["topB"]


@cache
def walkers(size, subjects):
    """The training images and labels, and the test ones: a third of the subjects."""
    data = generate(size, subjects=subjects, seed=9)
    labels = (data.table["gender"] == "male").to_numpy(int)
    test = np.unique(data.table["subject"], return_inverse=True)[1] % 3 == 0
    return data.images[~test], labels[~test], data.images[test], labels[test]


def fit_ours(name, length, data, device, seed):
    (images, labels, others, truth), context = data, Context(seed, device, tell=print)
    if name == "gan":
        restore = RESTORERS[name](steps=length).fit(images, [OCCLUSION], context)
        return plain.psnr(restore(occluded(others), OCCLUSION.masks(others)), others)
    model = BACKBONES[name](epochs=length)
    predict = model.predictor(model.fit(images, labels, context), context)
    return plain.balanced_accuracy(predict(others).argmax(1), truth)


def fit_plain(name, length, data, device, seed):
    images, labels, others, truth = data
    torch.manual_seed(seed)
    if name == "gan":
        pairs = occluded(images)[None], images
        return plain.psnr(plain.restore(*pairs, occluded(others), length, device=device), others)
    predicted = plain.classify(name, images, labels, others, length, device)
    return plain.balanced_accuracy(predicted, truth)


def occluded(images):
    return hide(images, OCCLUSION.masks(images))


def work(fit, seeds, barrier):
    torch.set_num_threads(1)
    fit(0)
    barrier.wait(timeout=3600)
    start = time.time()
    return start, [fit(seed) for seed in seeds], time.time()


def measure(fit, processes, fits):
    """Fits an hour, and their mean score."""
    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, spawn.Pool(processes) as pool:
        barrier = manager.Barrier(processes)
        jobs = [(fit, range(n * fits, (n + 1) * fits), barrier) for n in range(processes)]
        starts, scores, ends = zip(*pool.starmap(work, jobs, chunksize=1), strict=True)
    return 3600 * processes * fits / (max(ends) - min(starts)), np.mean(scores)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--jobs", type=int, default=4, help="of gaitray's, on the card at once")
    parser.add_argument("--fits", type=int, default=3, help="timed in each process")
    parser.add_argument("--subjects", type=int, default=120)
    parser.add_argument("--length", type=int, help="epochs or steps, in place of the defaults")
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        print("\nThere is no GPU, so that path is not measured.")
        raise SystemExit
    print("\n| Work | gaitray, fits an hour | Plain | Ratio | Quality: ours, plain |")
    print("|---|---|---|---|---|")
    for case in options.cases:
        name, size, length = CASES[case]
        given = name, options.length or length, walkers(size, options.subjects), options.device
        ours, score = measure(partial(fit_ours, *given), options.jobs, options.fits)
        theirs, baseline = measure(partial(fit_plain, *given), 1, options.fits)
        cells = f"{ours:,.0f} | {theirs:,.0f} | {ours / theirs:.1f}x | {score:.3f}, {baseline:.3f}"
        print(f"| `{name}` at {size} px | {cells} |", flush=True)
