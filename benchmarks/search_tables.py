"""Tables of learning curves, trained once, on which `search.py` replays each search policy.

A table has the defaults and 199 random settings of the `cnn`'s shipped space. Each is trained on
three inner folds of a problem's subjects, and predicts the held-out ones after every epoch. It is
also refitted on all those subjects, from other seeds, and scored on subjects that no policy sees.
"""

import os
import sys
import tarfile
import tempfile
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from gaitray import data, gei, shipped
from gaitray.classifiers import BACKBONES
from gaitray.data.generated import generate
from gaitray.jobs.process import prepare_process
from gaitray.model import Context, DivergedError
from gaitray.protocols import deal
from gaitray.spec.spaces import read_space
from gaitray.stats.design import weighted_accuracy

SIZE, EPOCHS, SETTINGS, FOLDS, REFITS = 16, 9, 200, 3, 2
MODEL = BACKBONES["cnn"](epochs=EPOCHS, augmented_copies=2)
SPACE = read_space(shipped.SPACES / "cnn.yaml", MODEL)
KEPT = Path("runs/search-tables")


def generated_age():
    dataset = generate(SIZE, subjects=300, seed=1)
    keep = dataset.table["sequence"] <= "walk-3"
    return dataset.images[keep], dataset.table[keep], "age", 4


def casia_b_condition():
    folder = Path(os.environ["GAITRAY_TEST_DATA"], "casia-b-gei")
    dataset = data.load(folder, where={"view": ["072", "090"]}, size=SIZE)
    return dataset.images, dataset.table, "condition", 1.5


def casia_c_condition():
    with tempfile.TemporaryDirectory() as scratch:
        with tarfile.open(Path(os.environ["GAITRAY_TEST_DATA"], "casia-c-silhouettes.tar.gz")) as f:
            f.extractall(f"{scratch}/frames", filter="data")
        gei.prepare(Path(scratch, "frames"), Path(scratch, "geis"), workers=1)
        dataset = data.load(Path(scratch, "geis"), size=SIZE)
    return dataset.images, dataset.table, "condition", 1.5


# Each gives images, their table, the task, and how many subjects there are for one searched on.
PROBLEMS = {load.__name__: load for load in (generated_age, casia_b_condition, casia_c_condition)}


def draw(dimension, rng):
    if dimension.choices:
        return dimension.choices[rng.integers(len(dimension.choices))]
    scale, back = (np.log, np.exp) if dimension.log else (float, float)
    return float(back(rng.uniform(scale(dimension.low), scale(dimension.high))))


def settings():
    rng = np.random.default_rng(0)
    drawn = [{name: draw(one, rng) for name, one in SPACE.items()} for _ in range(SETTINGS - 1)]
    return [{name: getattr(MODEL, name) for name in SPACE}, *drawn]


def table(problem):
    """`inner` [setting, epoch, sample, class] holds each sample's held-out probabilities, and
    `unseen` [setting] the balanced accuracy on unseen subjects, averaged over the refits."""
    found = {}
    for train in (curves, refits):
        if not (file := KEPT / f"{problem}-{train.__name__}.npz").exists():
            KEPT.mkdir(parents=True, exist_ok=True)
            prepare_process()
            np.savez(file, **train(*parted(*PROBLEMS[problem]())))
        found |= np.load(file)
    return found


def parted(images, table, task, ratio):
    rng, table = np.random.default_rng(0), table.reset_index(drop=True)
    label, subject = (pd.factorize(table[name], sort=True)[0] for name in (task, "subject"))
    searched = deal(table["subject"], table[[task]], 12, rng) < 12 / ratio
    fold = deal(table["subject"][searched], table[[task]][searched], FOLDS, rng)
    seen, unseen = ((images[rows], label[rows], subject[rows]) for rows in (searched, ~searched))
    return seen, unseen, fold


def curves(seen, unseen, fold):
    images, label, subject = seen
    inner = np.full((SETTINGS, EPOCHS, len(fold), label.max() + 1), np.nan, np.float32)
    for (number, setting), held in product(enumerate(settings()), range(FOLDS)):
        curve = []

        def report(done, predict, curve=curve, held=held):
            if done * EPOCHS >= len(curve) + 1:
                curve.append(predict(images[fold == held]))

        context = Context(seed=FOLDS * number + held, report=report)
        with suppress(DivergedError):
            replace(MODEL, **setting).fit(images[fold != held], label[fold != held], context)
            inner[number][:, fold == held] = curve
    return {"inner": inner, "fold": fold, "label": label, "subject": subject}


def refits(seen, unseen, fold):
    images, label, subject = unseen
    scores = np.zeros((SETTINGS, REFITS))
    for (number, setting), refit in product(enumerate(settings()), range(REFITS)):
        model, context = replace(MODEL, **setting), Context(seed=10**6 + REFITS * number + refit)
        with suppress(DivergedError):
            predict = model.predictor(model.fit(*seen[:2], context), context)
            right = predict(images).argmax(1) == label
            scores[number, refit] = weighted_accuracy(right, subject, label, "balanced_accuracy")
    return {"unseen": scores.mean(1), "unseen_subjects": len(np.unique(subject))}


if __name__ == "__main__":
    for name in sys.argv[1:] or PROBLEMS:
        table(name)
