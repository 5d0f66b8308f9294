"""gaitray's search against unpruned random search: the quality reached in half the epochs.

Each seed draws new generated walkers. A small `cnn` is tuned in its shipped space on an inner
split. Quality is the best inner score, and the chosen model's score on many unseen walkers.
"""

import argparse
import os
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from gaitray import shipped
from gaitray.classifiers import BACKBONES
from gaitray.data.generated import generate
from gaitray.jobs.process import prepare_process
from gaitray.jobs.tune import inner_score
from gaitray.model import Context, DivergedError
from gaitray.search.optimise import optimise
from gaitray.spec.spaces import read_space

MODEL = BACKBONES["cnn"](epochs=9, augmented_copies=1)
SPACE = read_space(shipped.SPACES / "cnn.yaml", MODEL)


def walkers(subjects, seed, every):
    dataset = generate(16, subjects=subjects, seed=seed)
    return dataset.images[::every], (dataset.table["gender"] == "male").to_numpy(int)[::every]


def draw(dimension, rng):
    if dimension.choices:
        return dimension.choices[rng.integers(len(dimension.choices))]
    scale, back = (np.log, np.exp) if dimension.log else (float, float)
    return float(back(rng.uniform(scale(dimension.low), scale(dimension.high))))


def compare(seed, trials):
    prepare_process()
    train, inner, unseen = (walkers(n, 3 * seed + i, 3) for i, n in enumerate((80, 80, 300)))
    results = []  # the inner and unseen scores of each candidate trained to the end

    def score(predict, data):
        return inner_score(predict(data[0]), np.arange(2), data[1], np.arange(len(data[1])))

    def objective(settings, watch=lambda *_: None):
        model = replace(MODEL, **settings)
        context = Context(seed, report=lambda done, now: watch(done, lambda: score(now, inner)))
        predict = model.predictor(model.fit(*train, context), context)
        results.append((score(predict, inner), score(predict, unseen)))
        return results[-1][0]

    share = 0
    for candidate in optimise(SPACE, vars(MODEL), objective, trials=10 * trials, seed=seed):
        share += candidate.budget / trials
        if share + 1 / trials > 0.5:  # one more might take it past half of random search's epochs
            break
    ours, default = max(results, key=lambda result: result[0]), results[0]
    results.clear()
    rng = np.random.default_rng(seed)
    for _ in range(trials):
        try:
            objective({name: draw(dimension, rng) for name, dimension in SPACE.items()})
        except DivergedError:
            results.append((0, 0))
    return share, *ours, *max(results, key=lambda result: result[0]), *default


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--trials", type=int, default=20)
    options = parser.parse_args()
    rows = Parallel(os.cpu_count())(
        delayed(compare)(s, options.trials) for s in range(options.seeds)
    )
    print("share of epochs | ours: inner, unseen | random: inner, unseen | default: inner, unseen")
    for name, row in [*enumerate(rows), ("mean", np.mean(rows, 0))]:
        print(f"{name:>4}", *(f"{value:.3f}" for value in row))
