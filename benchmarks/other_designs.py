"""False positives, power and planning for numbers, fixed splits and several seeds.

The people, learners and symmetry are those of `null_scenarios.py`.
"""

import argparse
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.null_scenarios import (
    ALPHA,
    BLOCK,
    FOLDS,
    STRANGERS,
    Cohort,
    class_centres,
    network,
    occluded,
    one_block_each,
    ridge,
)
from gaitray import stats
from gaitray.stats.comparison import SCOPES


class Design(NamedTuple):
    sizes: tuple[int, ...] = (58, 62)  # subjects in each class; one count means a number
    repeats: int = 8  # 0: a fixed split, with half of the subjects on each side
    seeds: int = 1
    skewed: bool = False  # the numbers have a long tail
    walks: int = 6


@dataclass
class People(Cohort):
    models: np.ndarray  # [model, image]: whether it is trained on
    numbers: np.ndarray | None

    @property
    def seen(self):
        return self.models

    def targets(self):
        return super().targets() if self.numbers is None else self.numbers[:, None]

    def residuals(self, scores):
        if self.numbers is None:
            return super().residuals(scores)
        return np.sign(scores - self.numbers.astype("f")) / 2


def draw(rng, design, effect):
    """Returns a cohort, and strangers with their labels."""
    numeric, count = len(design.sizes) == 1, sum(design.sizes)
    centres = class_centres(len(design.sizes), 0.38, effect)
    labels = np.repeat(np.arange(len(design.sizes)), design.sizes)
    others, strata = np.arange(STRANGERS) % len(centres), labels
    means, far = centres[labels], centres[others]
    if numeric:
        sample = partial(rng.lognormal, 0, 0.7) if design.skewed else rng.standard_normal
        numbers, others = sample(count), sample(STRANGERS)
        means, far = numbers[:, None] * centres, others[:, None] * centres
        strata = 5 * numbers.argsort().argsort() // count
    subject = np.repeat(np.arange(count), design.walks)
    x = rng.normal(rng.normal(means, 0.8**0.5)[subject], 0.2**0.5)
    repeats = design.repeats or 1
    order = np.lexsort((rng.random((repeats, count)), np.tile(strata, (repeats, 1))))
    fold = (order.argsort(axis=1) % (FOLDS if design.repeats else 2))[:, subject]
    splits = fold[:, None] != np.arange(FOLDS if design.repeats else 1)[:, None]
    models = np.repeat(splits.reshape(-1, len(x)), design.seeds, axis=0)
    known = numbers[subject] if numeric else None
    cohort = People(rng, centres, x, subject, labels[subject], fold, models, known)
    return cohort, far + rng.standard_normal(far.shape, "f"), others


def subspaces(cohort, effect=0.0):
    """Twice the same learner of random features. `effect` gives the first one more of them."""
    chance = cohort.rng.random((2, len(cohort.seen), 2 * BLOCK))
    return [
        ridge(cohort, features=u < 0.5 + way * effect / 2)
        for way, u in zip((1, -1), chance, strict=True)
    ]


def twin_networks(cohort):
    return [network(cohort), network(cohort)]


def simulate(rng, design, fit, truth=True):
    """Returns the test, and the true difference of the `cohort` scope."""
    cohort, strangers, answers = draw(rng, design, 0.0)
    numeric = cohort.numbers is not None
    label = cohort.numbers if numeric else cohort.label

    def judged(scores, truth):
        return np.abs(scores[:, 0] - truth) if numeric else scores.argmax(axis=1) == truth

    tested = np.full(len(label), True) if design.repeats else cohort.fold[0] == 0
    # Twins differ only by their seeds, so they are equal on average even on this cohort.
    twins, sides, truths = fit in (subspaces, twin_networks), [], []
    for model in fit(cohort):
        every = judged(model(cohort.x[tested]), label[tested])
        every = every.reshape(len(cohort.fold), -1, design.seeds, tested.sum())
        sides.append(np.take_along_axis(every, cohort.fold[:, None, None, tested], 1)[:, 0])
        truths.append(0 if twins or not truth else judged(model(strangers), answers).mean())
    found = stats.compare(
        *sides,
        subject=cohort.subject[tested],
        label=label[tested],
        fold=cohort.fold if design.repeats else None,
        metric="mae" if numeric else "balanced_accuracy",
    )
    return found, truths[0] - truths[1]


NUMBER, FIXED, SEEDS = Design((120,)), Design(repeats=0), Design(repeats=6, seeds=4)
_MILD, _SEEDY = partial(occluded, fill=0.0), partial(occluded, jitter=0.04)
_NETWORK = partial(occluded, learner=network)
# The first six were looked at while the test was built. The others were run once it was final.
SCENARIOS = {
    "MAE, mild occlusion": (NUMBER, _MILD),
    "MAE, two stable learners": (NUMBER, one_block_each),
    "fixed, two stable learners": (FIXED, one_block_each),
    "fixed, 4 seeds, seed-noisy learners": (FIXED._replace(seeds=4), subspaces),
    "6 x 4, seed-noisy learners": (SEEDS, subspaces),
    "6 x 4, mild occlusion": (SEEDS, _MILD),
    "MAE, skewed, strong occlusion": (NUMBER._replace(skewed=True), partial(occluded, penalty=0.1)),
    "MAE, skewed, 20 subjects": (Design((20,), skewed=True), one_block_each),
    "MAE, 4 x 2, two networks": (Design((120,), 4, 2), partial(one_block_each, learner=network)),
    "fixed, MAE, 4 seeds, twin networks": (Design((2000,), 0, 4, walks=1), twin_networks),
    "fixed, unequal classes, 2 seeds, occluded network": (Design((27, 70, 23), 0, 2), _NETWORK),
    "4 x 2, occluded network": (Design(repeats=4, seeds=2), _NETWORK),
}  # fmt: skip
PLANNED = {
    "seed-noisy learners": (Design(repeats=4, seeds=2), subspaces),
    "seed-noisy learners, one seed": (Design(repeats=4), subspaces),
    "mild occlusion": (Design(repeats=4, seeds=2), _MILD),
    "drop varies with the seed": (Design(repeats=4, seeds=2), _SEEDY),
    "MAE, two networks": SCENARIOS["MAE, 4 x 2, two networks"],
    "fixed, seed-noisy learners": (Design((200, 200), 0, 4), subspaces),
}


def rates(design, fit, studies, null=True, seed=0):
    """Returns how often each scope claims a difference: a false one, or any unless `null`."""
    rng, rows = np.random.default_rng(seed), []
    for _ in range(studies):
        found, truth = simulate(rng, design, fit, null)
        bounds = {"procedure": 0.0, "cohort": truth * null}
        tested = {scope: one for scope in SCOPES if (one := found.scope(scope))}
        rows.append({s: not one.low <= bounds[s] <= one.high for s, one in tested.items()})
    return pd.DataFrame(rows, dtype=float).mean().to_dict()


def planning(design, fit, studies):
    """Sets the aid's forecasts beside what studies of twice the size really detect."""
    larger = {
        "subjects": design._replace(sizes=tuple(2 * size for size in design.sizes)),
        "repeats": design._replace(repeats=2 * design.repeats),
        "seeds": design._replace(seeds=2 * design.seeds),
    }
    if not design.repeats:  # there a repeat is just another seed
        larger["repeats"] = larger["seeds"]

    def intervals(one):
        rng = np.random.default_rng(0)
        found = (simulate(rng, one, fit, truth=False)[0] for _ in range(studies))
        return [test.procedure or test.cohort for test in found]

    def detected(tests):
        """Finds the true difference at which four in five of these null studies would pass."""
        return np.quantile(
            [t.half_width(ALPHA / 2) - way * t.estimate for t in tests for way in (1, -1)], 0.8
        )

    now = intervals(design)
    said = stats.planning.Plan(*np.median([stats.plan(one) for one in now], axis=0))
    real = {name: detected(intervals(one)) for name, one in larger.items()}
    row = {"now": (said.detectable, detected(now))}
    row |= {name: (forecast, real[name]) for name, forecast in zip(larger, said[1:], strict=True)}
    best = min(reversed(real), key=real.get)
    return {name: f"{a:.3f} / {b:.3f}" for name, (a, b) in row.items()} | {
        "best": f"{said.advice[5:]} / {best}"
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["null", "power", "planning"])
    parser.add_argument("--studies", type=int, default=1000, help="for each null scenario")
    parser.add_argument("--only", type=int, nargs="+", help="the numbers of scenarios, from 0")
    given = parser.parse_args()

    def chosen(scenarios):
        return [item for n, item in enumerate(scenarios.items()) if n in (given.only or [n])]

    if "null" in given.parts:
        for name, (design, fit) in chosen(SCENARIOS):
            print(name, rates(design, fit, given.studies, seed=list(name.encode())), flush=True)
    if "power" in given.parts:
        for repeats, seeds in (8, 1), (16, 1), (4, 2), (6, 4):
            design, fit = Design(repeats=repeats, seeds=seeds), partial(subspaces, effect=0.4)
            print(f"{repeats} x {seeds}", rates(design, fit, given.studies, False), flush=True)
    if "planning" in given.parts:
        for name, (design, fit) in chosen(PLANNED):
            print(name, "forecast / real", planning(design, fit, given.studies // 10), flush=True)


if __name__ == "__main__":
    main()
