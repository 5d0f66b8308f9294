"""An interrupted fit resumes from its checkpoint, to the same result and the same curve."""

from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from gaitray.classifiers import BACKBONES
from gaitray.model import Checkpoints, Context, DivergedError
from gaitray.restorers import RESTORERS
from gaitray.training import checkpoint
from gaitray.training.loop import train
from tests.classifiers.test_recipe import RECIPES, Plain, three_by_two
from tests.training.test_golden import FIXED, LABELS, build, figures

IMAGES = figures()[:12]
NO_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


class Interrupted(Exception):
    pass


class Attempt(Checkpoints):
    """One run of a fit, which checkpoints to `disk` every few steps and may be cut short."""

    def __init__(self, disk, every=3, stop=None):
        self.disk, self.every, self.stop = disk, every, stop
        self.steps, self.curve, self.told = 0, [], []

    def load(self):
        return safetensors.numpy.load(self.disk[-1]) if self.disk else None

    def due(self):
        return (self.steps + 1) % self.every == 0

    def save(self, weights):
        self.disk.append(safetensors.numpy.save(weights))

    def report(self, done, apply):
        self.steps += 1
        if self.steps == self.stop:
            raise Interrupted

    def context(self, base=None):
        watching = {"report": self.report, "log": lambda *point: self.curve.append(point)}
        return replace(base or Context(seed=1), checkpoints=self, tell=self.told.append, **watching)


def assert_resumes(fit, steps, base=None):
    """`fit(context)` returns arrays, in `steps` steps. It is stopped at 80%."""
    whole, disk, stop = Attempt([], every=10**9), [], int(0.8 * steps)
    expected = fit(whole.context(base))
    assert (whole.steps, whole.disk) == (steps, [])
    with pytest.raises(Interrupted):
        fit(Attempt(disk, stop=stop).context(base))
    # The third attempt finds the whole fit done, as after a crash while it is being scored.
    for repeated in (steps - stop // 3 * 3, 0):
        attempt = Attempt(disk)
        np.testing.assert_equal(fit(attempt.context(base)), expected)
        assert (attempt.steps, attempt.curve) == (repeated, whole.curve)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NO_CUDA)])
def device(request):
    return request.param


@pytest.mark.parametrize("case", ["cnn", "resnet18", "timm", "densenet-fusion/fine-tuned"])
def test_each_backbone_resumes(case, device, tmp_path):
    model = replace(build(case, tmp_path), size=32, epochs=5, batch_size=6)
    file = model.pretrained_file()
    base = Context(device=device, pretrained=file and safetensors.numpy.load_file(file))
    if model.extractors():
        inputs = np.stack([each.load(base)(IMAGES) for each in model.extractors()], axis=1)
    else:
        inputs, model = IMAGES, replace(model, batch_size=12)
    assert_resumes(lambda context: model.fit(inputs, LABELS, context), 10, base)


@pytest.mark.parametrize("name", ["gan", "best"])
def test_each_restorer_resumes(name, device):
    model = RESTORERS[name](steps=12, size=16, width=4, learning_rate=0.03)
    masks = FIXED["topB"].masks(IMAGES)

    def fit(context):
        return model.fit(IMAGES, [FIXED["topB"]], context)(IMAGES, masks)

    assert_resumes(fit, 12, Context(device=device))


def torch_sampler(self, labels, rng):
    """Draws from torch's generator batch by batch, as dropout does between them."""
    return (torch.randint(len(labels), (size,)) for size in (4, 6, 5))


class Mine(Plain):
    def build(self, classes, size):
        layers = nn.Conv2d(1, 3, 3), nn.BatchNorm2d(3), nn.Conv2d(3, 2, 3), nn.Dropout(0.2)
        return nn.Sequential(*layers, nn.Flatten(), nn.Linear(32, classes))


def mine(**methods):
    return type("Variant", (Mine,), methods)(size=8, epochs=10, augmented_copies=1, batch_size=12)


@pytest.mark.parametrize("sampler", [three_by_two, torch_sampler])
@pytest.mark.parametrize("recipe", RECIPES)
def test_any_optimiser_schedule_and_sampler_resume(recipe, sampler):
    optimiser_of, schedule_of = RECIPES[recipe]
    methods = {"build_schedule": lambda self, optimiser, steps: schedule_of(optimiser, steps)}
    if optimiser_of:
        methods["build_optimiser"] = lambda self, network: optimiser_of(network.parameters())
    model = mine(build_sampler=sampler, **methods)
    assert_resumes(lambda context: model.fit(IMAGES, LABELS, context), 20)


def test_a_fit_of_several_loops_resumes_in_the_right_one():
    def fit(context):  # the loops differ in nothing but their labels
        return [mine().fit(IMAGES, np.roll(LABELS, shift), context) for shift in range(3)]

    assert_resumes(fit, 60)


@pytest.mark.parametrize("change", ["settings", "seed", "hardware"])
def test_another_fits_checkpoint_is_not_used(change, monkeypatch):
    disk, model = [], BACKBONES["cnn"](width=2, size=8, epochs=4)
    model.fit(IMAGES, LABELS, Attempt(disk).context())
    if change == "hardware":
        monkeypatch.setattr(checkpoint, "has_bf16", lambda device: "other")
    model = replace(model, shift=0.3) if change == "settings" else model
    attempt = Attempt(disk)
    model.fit(IMAGES, LABELS, attempt.context(Context(seed=2 if change == "seed" else 1)))
    assert attempt.steps == 9


def test_state_that_cannot_be_stored_does_not_end_the_fit():
    def schedule(self, optimiser, steps):
        made = torch.optim.lr_scheduler.StepLR(optimiser, 5)
        made.note = object()
        return made

    attempt = Attempt([])
    mine(build_schedule=schedule).fit(IMAGES, LABELS, attempt.context())
    assert (attempt.steps, attempt.disk) == (20, [])
    assert ["cannot be resumed" in sentence for sentence in attempt.told] == [True]


def test_a_diverged_fit_leaves_no_checkpoint_of_it():
    attempt, losses = Attempt([]), torch.tensor([1, 1, 1, 1, 1, torch.inf, 1])
    with pytest.raises(DivergedError):
        train(lambda loss: loss, iter(losses), 7, attempt.context(), print, [], None)
    assert len(attempt.disk) == 1


@given(steps=st.integers(1, 900))
def test_each_point_of_the_curve_is_the_mean_loss_since_the_last(steps):
    attempt, losses = Attempt([], every=10**9), torch.arange(steps) ** 0.5
    train(lambda loss: loss, iter(losses), steps, attempt.context(), print, [], None)
    names, ends, values = zip(*attempt.curve, strict=True)
    assert set(names) == {"loss"} and ends[-1] == steps and min(steps, 100) <= len(ends) <= 200
    means = [run.mean() for run in np.split(losses.double().numpy(), ends[:-1])]
    np.testing.assert_allclose(values, means)
