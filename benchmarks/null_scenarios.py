"""Simulated studies in which two really fitted arms are equally good, by symmetry.

An image is two blocks of features that carry the same signal, and one arm is the other's mirror
image. `effect` moves signal from one block to the other, which makes the first arm better.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import ttest_1samp

from gaitray import stats
from gaitray.stats.conventional import mcnemar

BLOCK = 12
FIRST = np.arange(2 * BLOCK) < BLOCK
SECOND = ~FIRST
FOLDS, REPEATS = 3, 8
MODELS = FOLDS * REPEATS
ALPHA = 0.05
STRANGERS = 4200  # new people, on whom the trained models' true difference is measured


@dataclass
class Cohort:
    rng: np.random.Generator
    centres: np.ndarray  # [class, feature]
    x: np.ndarray  # [image, feature], of variance 1 about its class's centre
    subject: np.ndarray
    label: np.ndarray
    fold: np.ndarray  # [repeat, image]

    @property
    def seen(self):
        """[model, image]: whether the model trains on the image."""
        return (self.fold[:, None] != np.arange(FOLDS)[:, None]).reshape(MODELS, -1)

    def training_weights(self):
        """[model, image]: zero on the model's test fold, and equal in sum for each class."""
        seen = self.seen
        weights = seen / (seen @ np.eye(self.label.max() + 1)[self.label])[:, self.label]
        return weights / weights.sum(axis=1, keepdims=True)

    def targets(self):
        return np.eye(len(self.centres))[self.label]

    def residuals(self, scores):
        """The slope of a network's loss in its `scores` [model, output, image]."""
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True) - self.targets().T.astype("f")


def class_centres(classes, signal, effect):
    angles = 2 * np.pi * np.arange(classes)[:, None] / classes + np.linspace(0.3, 3.4, BLOCK)
    block = signal * np.sin(angles)
    return np.hstack([(1 + effect) * block, (1 - effect) * block])


def deal(rng, strata):
    """[repeat, subject] folds, stratified."""
    order = np.lexsort((rng.random((REPEATS, len(strata))), np.tile(strata, (REPEATS, 1))))
    return order.argsort(axis=1) % FOLDS


def people(rng, effect, sizes=(58, 62), signal=0.38):
    """One label a subject; four fifths of the variance lie between subjects."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    subject = np.repeat(np.arange(len(labels)), rng.integers(5, 8, len(labels)))
    centres = class_centres(len(sizes), signal, effect)
    person = centres[labels] + rng.normal(0, 0.8**0.5, (len(labels), 2 * BLOCK))
    x = rng.normal(person[subject], 0.2**0.5)
    return Cohort(rng, centres, x, subject, labels[subject], deal(rng, labels)[:, subject])


def walks(rng, effect, count=20, absent=0.0):
    """Every subject walks in three conditions (6, 2 and 2 times), unless one is `absent`."""
    subject, label = np.repeat(np.arange(count), 10), np.tile([0] * 6 + [1, 1, 2, 2], count)
    kept = (label == 0) | (rng.random((count, 3)) >= absent)[subject, label]
    subject, label = subject[kept], label[kept]
    centres = class_centres(3, 0.6, effect)
    person = rng.normal(0, 0.5**0.5, (count, 1, 2 * BLOCK))
    dressed = centres + person + rng.normal(0, 0.3**0.5, (count, 3, 2 * BLOCK))
    x = rng.normal(dressed[subject, label], 0.2**0.5)
    return Cohort(rng, centres, x, subject, label, deal(rng, np.zeros(count))[:, subject])


def ridge(cohort, penalty=1.0, features=True, jitter=0.0, seeds=None):
    """Ridge regression on some features, drawn towards random weights of size `jitter`."""
    models = len(cohort.seen)
    seeds = seeds or models
    used = np.c_[np.broadcast_to(features, (models, 2 * BLOCK)), np.ones(models)][..., None]
    x = np.c_[cohort.x, np.ones(len(cohort.x))]
    weighted = x.T * cohort.training_weights()[:, None]
    pull = np.diag([penalty] * 2 * BLOCK + [0])
    start = cohort.rng.normal(0, jitter, (seeds, x.shape[1], len(cohort.centres)))
    goal = weighted @ cohort.targets() + pull @ np.repeat(start, models // seeds, axis=0)
    fitted = np.linalg.solve(weighted @ x * used * used.mT + pull, used * goal).astype("f")
    return lambda images: fitted[:, :-1].mT @ images.T.astype("f") + fitted[:, -1:].mT


def network(cohort, features=True, width=8, steps=30):
    """A one-layer ReLU network for each split, trained from its own seed with momentum."""
    x, targets = (cohort.x * features).T.astype("f"), cohort.targets().T.astype("f")
    weights = cohort.training_weights()[:, None].astype("f")
    shapes = [(width, 2 * BLOCK), (width, 1), (len(targets), width), (len(targets), 1)]
    layers = [cohort.rng.normal(0, 0.3, (len(weights), *shape)).astype("f") for shape in shapes]
    velocity = [np.zeros_like(layer) for layer in layers]

    def forward(columns):
        hidden = np.maximum(layers[0] @ columns + layers[1], 0)
        return hidden, layers[2] @ hidden + layers[3]

    for _ in range(steps):
        hidden, scores = forward(x)
        outer = cohort.residuals(scores) * weights
        inner = layers[2].mT @ outer * (hidden > 0)
        slopes = inner @ x.T, inner.sum(2)[..., None], outer @ hidden.mT, outer.sum(2)[..., None]
        for layer, speed, slope in zip(layers, velocity, slopes, strict=True):
            speed[:] = 0.8 * speed - 0.15 * slope
            layer += speed
    return lambda images: forward((images * features).T.astype("f"))[1]


def occluded(cohort, learner=ridge, fill=-1.0, **settings):
    """One model, tested with either block overwritten."""
    model = learner(cohort, **settings)
    return [lambda x, shown=shown: model(np.where(shown, x, fill)) for shown in (FIRST, SECOND)]


def one_block_each(cohort, learner=ridge):
    return [learner(cohort, features=block) for block in (FIRST, SECOND)]


def random_subspaces(cohort):
    chance = np.where([FIRST, SECOND], 0.6, 0.4)
    return [ridge(cohort, features=cohort.rng.random((MODELS, 2 * BLOCK)) < p) for p in chance]


def two_best_features(cohort):
    merit = (cohort.x.T * cohort.training_weights()[:, None] @ cohort.targets()).var(axis=2)
    ranks = [(-merit * block).argsort(axis=1).argsort(axis=1) for block in (FIRST, SECOND)]
    return [ridge(cohort, 0.01, features=rank < 2) for rank in ranks]


def slightly_dimmed(cohort):
    model = ridge(cohort)
    return [lambda x, whole=whole: model(np.where(whole, x, 0.9 * x)) for whole in (FIRST, SECOND)]


def _right(scores, label):
    """[model, image], from scores [model, class, image]."""
    return scores[:, label, np.arange(len(label))] >= scores.max(axis=1)


def cross_validated(draw, fit, rng, effect):
    """Both arms, and the true difference on strangers between the models that were trained."""
    cohort = draw(rng, effect)
    label = np.arange(STRANGERS) % len(cohort.centres)
    strangers = cohort.centres[label] + rng.standard_normal((STRANGERS, 2 * BLOCK), "f")
    tester = cohort.fold + FOLDS * np.arange(REPEATS)[:, None]
    arms, truths = [], []
    for model in fit(cohort):
        correct = np.take_along_axis(_right(model(cohort.x), cohort.label), tester, axis=0)
        design = {"subject": cohort.subject, "label": cohort.label, "fold": cohort.fold}
        arms.append(stats.arm_from_arrays(correct, **design))
        truths.append(_right(model(strangers), label).mean())
    return *arms, truths[0] - truths[1]


def identification(rng, effect, count=20, seeds=1):
    """The nearest enrolled walk by either block; with seeds, by a random part of that block."""
    subject = np.repeat(np.arange(count), 6)
    person = rng.normal(0, np.where(FIRST, 1 + effect, 1 - effect), (count, 2 * BLOCK))
    gallery, changed = rng.normal(person, 0.7), rng.normal(person, 0.9)
    gaps = (rng.normal(changed[subject], 0.3)[:, None] - gallery) ** 2  # [probe, enrolled, feature]
    arms = []
    for block in (FIRST, SECOND):
        used = block & (rng.random((seeds, 2 * BLOCK)) < (0.7 if seeds > 1 else 1))
        correct = subject == (gaps @ used.T).argmin(axis=1).T
        design = {"subject": subject, "label": subject, "fold": None, "metric": "accuracy"}
        arms.append(stats.arm_from_arrays(correct, **design))
    return *arms, 0.0


def _study(fit, draw=people, **settings):
    return partial(cross_validated, draw, partial(fit, **settings))


SCENARIOS = {
    "mild occlusion": _study(occluded, fill=0.0),
    "drop varies with the training set": _study(occluded, penalty=0.1),
    "drop varies with the seed": _study(occluded, jitter=0.04),
    "one seed for a repeat's folds": _study(occluded, jitter=0.04, seeds=REPEATS),
    "three unequal classes": _study(occluded, partial(people, sizes=(27, 70, 23)), jitter=0.04),
    "two stable learners": _study(one_block_each),
    "two seed-noisy learners": _study(random_subspaces),
    "two unstable learners": _study(two_best_features),
    "two learners at chance": _study(one_block_each, partial(people, signal=0.0)),
    "nearly identical arms": _study(slightly_dimmed),
    "20 subjects in two classes": _study(occluded, partial(people, sizes=(8, 12)), jitter=0.04),
    "label varies within 20 subjects": _study(occluded, walks, jitter=0.04),
    "label varies, some conditions absent": _study(
        one_block_each, partial(walks, count=40, absent=0.3)
    ),
    "trained network, occluded": _study(occluded, learner=network),
    "two trained networks, label varies": _study(one_block_each, walks, learner=network),
    "identification, 20 subjects": identification,
    "identification, 6 subjects": partial(identification, count=6),
    "identification, 4 seeds": partial(identification, seeds=4),
}


def claims(a, b, truth):
    """For each test that applies, whether it claims that `a` and `b` differ.

    The `cohort` scope's claim is the narrower one: that they differ by other than `truth`.
    """
    ours = stats.contrast([a, b], (1, -1))
    if ours.cohort is None:
        return {}
    by_subject = ((a.share - b.share) / a.subject_weight).mean(axis=0)
    found = {
        "cohort": not ours.cohort.low <= truth <= ours.cohort.high,
        "t_subjects": by_subject.std() > 0 and ttest_1samp(by_subject, 0).pvalue <= ALPHA,
    }
    if ours.procedure is None:
        return found | {"mcnemar": mcnemar(a.correct, b.correct) <= ALPHA}
    usual = stats.conventional_tests(a, b)
    return found | {
        "procedure": ours.procedure.p <= ALPHA,
        "nadeau_bengio": usual.nadeau_bengio <= ALPHA,
        "bayesian": max(usual.bayesian.a_better, usual.bayesian.b_better) >= 1 - ALPHA,
        "mcnemar": usual.mcnemar <= ALPHA,
        "wilcoxon": usual.wilcoxon <= ALPHA,
    }


def rates(scenario, studies, effect=0.0, seed=0):
    """How often each test claims a difference, among the studies that are not refused.

    `accuracy_missed` is how often one arm's interval misses that arm's mean over all studies.
    """
    rng = np.random.default_rng([seed, list(SCENARIOS).index(scenario)])
    rows, intervals = [], []
    for _ in range(studies):
        a, b, truth = SCENARIOS[scenario](rng, effect)
        if found := claims(a, b, 0.0 if effect else truth):
            rows.append(found)
            intervals.append((a.accuracy, *a.interval()))
    accuracy, low, high = np.transpose(intervals)
    missed = np.mean((accuracy.mean() < low) | (high < accuracy.mean()))
    measured = pd.DataFrame(rows, dtype=float).mean().to_dict()
    return {"scenario": scenario, "studies": len(rows), **measured, "accuracy_missed": missed}
