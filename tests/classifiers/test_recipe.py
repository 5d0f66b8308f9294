"""Each part of the training recipe can be replaced."""

import numpy as np
import pytest
import torch
from torch import nn, optim
from torch.nn import functional
from torch.optim import lr_scheduler

from gaitray.classifiers import NetworkClassifier
from gaitray.model import Context

LABELS = np.repeat([0, 1, 2], [14, 6, 4])


class Plain(NetworkClassifier):
    def build(self, classes, size):
        return nn.Sequential(nn.Flatten(), nn.Linear(size * size, classes))


def variant(settings=None, **methods):
    base = {"size": 8, "epochs": 10, "augmented_copies": 0, "batch_size": 12, "learning_rate": 0.05}
    return type("Variant", (Plain,), methods)(**base | (settings or {}))


def predictions(model, bars, labels=LABELS):
    return model.predictor(model.fit(bars(LABELS), labels, Context()), Context())(bars(LABELS, 1))


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setattr("gaitray.training.precision.has_bf16", lambda _: False)


def sgd(parameters):
    return optim.SGD(parameters, 0.1, momentum=0.9, weight_decay=5e-4)


def one_cycle(optimiser, steps):
    return lr_scheduler.OneCycleLR(optimiser, 0.05, total_steps=steps)


def step_decay(optimiser, steps):
    return lr_scheduler.MultiStepLR(optimiser, [steps // 3, 2 * steps // 3])


def plateau(optimiser, steps):
    return lr_scheduler.ReduceLROnPlateau(optimiser, patience=0, threshold=0.2)


def warm_cosine(optimiser, steps):
    parts = lr_scheduler.LinearLR(optimiser), lr_scheduler.CosineAnnealingLR(optimiser, steps)
    return lr_scheduler.SequentialLR(optimiser, list(parts), [4])


RECIPES = {
    "sgd, step decay": (sgd, step_decay),
    "adamw, one cycle": (optim.AdamW, one_cycle),
    "rmsprop, plateau": (optim.RMSprop, plateau),
    "nadam, warm cosine": (optim.NAdam, warm_cosine),
    "l-bfgs": (lambda parameters: optim.LBFGS(parameters, 0.1, max_iter=2), lambda *_: None),
    "ours, one cycle": (None, one_cycle),
}


@pytest.mark.parametrize("recipe", RECIPES)
def test_any_optimiser_schedule_loss_and_sampler_train_as_in_a_plain_loop(recipe, bars):
    optimiser_of, schedule_of = RECIPES[recipe]
    batches = [list(range(0, 24, 2)), list(range(1, 24, 3))]
    smoothed, images = nn.CrossEntropyLoss(label_smoothing=0.1), bars(LABELS)
    methods = {
        "build_schedule": lambda self, optimiser, steps: schedule_of(optimiser, steps),
        "build_loss": lambda self, labels: smoothed,
        "build_sampler": lambda self, labels, rng: batches,
    }
    if optimiser_of:
        methods["build_optimiser"] = lambda self, network: optimiser_of(network.parameters())
    weights = variant({"size": 32}, **methods).fit(images, LABELS, Context(seed=4))

    torch.manual_seed(4)
    network, pixels = Plain().build(3, 32), torch.tensor(images) / 255
    optimiser = (optimiser_of or (lambda p: optim.AdamW(p, weight_decay=0)))(network.parameters())
    schedule = schedule_of(optimiser, 20)
    for batch in batches * 10:

        def closure(batch=batch):
            optimiser.zero_grad()
            (loss := smoothed(network(pixels[batch]), torch.tensor(LABELS[batch]))).backward()
            return loss.detach()

        loss = optimiser.step(closure)
        if schedule:
            schedule.step(loss) if schedule_of is plateau else schedule.step()
    np.testing.assert_allclose(weights["1.weight"], network[1].weight.detach(), atol=1e-3)


class TwoOutputs(nn.Module):
    def __init__(self, classes, size):
        super().__init__()
        self.embed, self.neck = nn.Linear(size * size, 8), nn.BatchNorm1d(8)
        self.classify = nn.Linear(8, classes)

    def forward(self, pixels):
        vectors = self.embed(pixels.flatten(1))
        return vectors, self.classify(self.neck(vectors))


def three_by_two(self, labels, rng):
    while True:
        people = rng.choice(np.unique(labels), 3, replace=False)
        yield np.concatenate([rng.choice(np.flatnonzero(labels == p), 2) for p in people])


@pytest.mark.parametrize("bf16", [False, True])
def test_triplets_and_cross_entropy_on_two_outputs_with_p_by_k_batches(bf16, bars, monkeypatch):
    monkeypatch.setattr("gaitray.training.precision.has_bf16", lambda _: bf16)
    seen, triplets = [], []

    def loss(outputs, labels):
        vectors, logits = outputs
        seen.append((sorted(labels.unique(return_counts=True)[1].tolist()), vectors.dtype))
        triplets.append(
            functional.triplet_margin_loss(vectors, vectors[[1, 0, 3, 2, 5, 4]], vectors.roll(2, 0))
        )
        return triplets[-1] + functional.cross_entropy(logits, labels)

    model = variant(
        build=lambda self, classes, size: TwoOutputs(classes, size),
        build_loss=lambda self, labels: loss,
        build_sampler=three_by_two,
        prediction=lambda self, network, pixels: network(pixels)[1].float().softmax(1),
    )
    assert np.array_equal(predictions(model, bars).argmax(1), LABELS)
    assert seen == [([2, 2, 2], torch.float32)] * 20
    assert triplets[0] > triplets[-1] == 0


def test_class_balanced_batches_from_torchs_own_sampler(bars):
    seen = []

    def balanced(self, labels, rng):
        rows = torch.utils.data.WeightedRandomSampler(1 / np.bincount(labels)[labels], len(labels))
        return torch.utils.data.BatchSampler(rows, self.batch_size, drop_last=True)

    def loss(logits, labels):
        seen.extend(labels.tolist())
        return functional.cross_entropy(logits, labels)

    predictions(variant({"epochs": 40}, build_sampler=balanced, build_loss=lambda *_: loss), bars)
    np.testing.assert_allclose(np.bincount(seen) / len(seen), 1 / 3, atol=0.05)


def test_a_regression_loss_gets_numbers_and_one_output(bars):
    numbers = np.array([1.5, -0.5, 0.25])[LABELS]
    model = variant(
        {"epochs": 50},
        build_loss=lambda self, labels: lambda output, y: functional.mse_loss(output[:, 0], y),
        prediction=lambda self, network, pixels: network(pixels),
    )
    np.testing.assert_allclose(predictions(model, bars, numbers), numbers[:, None], atol=0.1)
