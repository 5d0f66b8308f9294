"""A fast path checks itself against the ordinary one, and says so when it steps aside."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch
from torch import nn

from gaitray.classifiers.cnn import Cnn
from gaitray.classifiers.timm_model import ResNet18
from gaitray.model import Context
from gaitray.occlusion import FAMILIES
from gaitray.restorers.best import Best
from gaitray.restorers.gan import Gan
from gaitray.training import learner, loop, precision, replay
from gaitray.training.adam import Adam
from gaitray.training.learner import Learner

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
IMAGES = np.random.default_rng(0).integers(0, 256, (16, 32, 32), np.uint8)
LABELS = np.arange(16) % 2
TOP = FAMILIES["block"]["topB"]
MODELS = {
    "cnn": Cnn(epochs=3, batch_size=8),
    "resnet18": ResNet18(epochs=3, batch_size=8),
    "gan": Gan(steps=36, size=32, width=8),
    "best": Best(steps=2, size=16),
}


def outputs(model, context):
    if isinstance(model, Gan | Best):
        return model.fit(IMAGES, [TOP], context)(IMAGES, TOP.masks(IMAGES)) / 255
    return model.predictor(model.fit(IMAGES, LABELS, context), context)(IMAGES)


@pytest.fixture
def emulated_bf16(monkeypatch):
    monkeypatch.setattr(precision, "has_bf16", lambda device: True)


@pytest.mark.parametrize("name", MODELS)
def test_our_networks_bear_bfloat16(name, emulated_bf16, monkeypatch):
    chosen, bears = [], precision.bears_bf16
    # Emulation is slow, so training goes on in float32.
    monkeypatch.setattr(learner, "bears_bf16", lambda *given: chosen.append(bears(*given)) or False)
    monkeypatch.setattr(loop, "islice", lambda batches, steps: [next(batches)])
    outputs(MODELS[name], Context())
    assert chosen == [True] * (2 if name == "gan" else 1)


@pytest.mark.parametrize(("offset", "notices"), [(0, 0), (1000, 1)])
def test_a_network_that_bfloat16_changes_trains_in_float32(offset, notices, emulated_bf16):
    torch.manual_seed(0)
    network, told = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4)), []
    network[0].bias.data += offset  # it swamps the signal in 8 bits of mantissa
    values, forward = torch.randn(64, 4), Learner(network, Context(tell=told.append), None)
    results = forward(values), forward(values)
    assert network[1].num_batches_tracked == 2  # the trial left no trace
    assert len(told) == notices
    assert all("float32" in notice for notice in told)
    assert torch.equal(results[1], network(values)) == bool(notices)


def test_a_lack_of_memory_never_decides_the_precision(emulated_bf16):
    def network(values):
        if torch.is_autocast_enabled("cpu"):
            raise torch.OutOfMemoryError
        return values

    greedy = nn.Identity()
    greedy.forward = network
    with pytest.raises(torch.OutOfMemoryError):
        precision.bears_bf16(greedy, (torch.ones(2),), Context())


def small_fit(device="cpu"):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 1))
    trained = Learner(network.to(device), Context(), Adam(network.parameters(), 0.01))
    data = torch.randn(12, 3, device=device)

    def step(batch, power=2):
        return trained.descend(lambda: network(data[batch]).abs().pow(power).mean())

    return step, [trained], list(torch.arange(12, device=device).split(4))


def state_of(learners):
    [trained] = learners
    return trained.network.state_dict(), list(trained.optimiser.state.values())


def faithful(step, batch, dry_run):
    return lambda indices: step(indices)


def with_a_stale_batch(step, batch, dry_run):
    return lambda indices: step(batch)


def with_frozen_random_numbers(step, batch, dry_run):
    def frozen(indices):
        with torch.random.fork_rng([]):
            return step(indices)

    return frozen


def failing(step, batch, dry_run):
    dry_run(step)
    torch.rand(1)
    raise RuntimeError("operation not permitted when stream is capturing\nand much more")


def out_of_memory(step, batch, dry_run):
    def run_out(indices):
        step(indices)
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    dry_run(run_out)


def with_other_rounding(step, batch, dry_run):
    return lambda indices: step(indices, 2.00001)


@pytest.mark.parametrize(
    "capture",
    [
        faithful,
        with_a_stale_batch,
        with_frozen_random_numbers,
        with_other_rounding,
        failing,
        out_of_memory,
    ],
)
def test_a_captured_step_is_used_only_if_it_trains_alike(capture, monkeypatch):
    """Stand-ins for CUDA's capture make the mistakes that a real graph could."""
    step, expected, batches = small_fit()
    list(map(step, batches))
    monkeypatch.setattr(replay, "capture", capture)
    step, learners, batches = small_fit()
    told = []
    chosen = replay.replayed(step, learners, batches, Context(tell=told.append))
    assert (chosen is step) == (capture is not faithful) == len(told)
    list(map(chosen, batches))
    torch.testing.assert_close(state_of(learners), state_of(expected), rtol=0, atol=0)


def test_no_graph_is_used_with_another_optimiser_or_a_schedule(monkeypatch):
    monkeypatch.setattr(replay, "capture", faithful)
    step, [trained], batches = small_fit()
    for change in (
        {"optimiser": torch.optim.SGD(trained.network.parameters())},
        {"schedule": torch.optim.lr_scheduler.StepLR(trained.optimiser, 100)},
    ):
        assert replay.replayed(step, [replace(trained, **change)], batches, Context()) is step


@needs_cuda
@pytest.mark.parametrize("name", ["cnn", "resnet18", "gan"])
def test_a_fit_on_a_gpu_is_replayed_and_matches_an_ordinary_one(name, monkeypatch):
    told, replays, original = [], count(), torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda g: (next(replays), original(g)))
    context = Context(device="cuda", tell=told.append)
    fast = outputs(MODELS[name], context)
    assert (told, next(replays)) == ([], 3 + 36)
    monkeypatch.setattr(loop, "replayed", lambda step, *_: step)
    assert np.array_equal(fast, outputs(MODELS[name], context))


@needs_cuda
@pytest.mark.parametrize("fault", ["waits", "counts"])
def test_a_step_that_a_graph_cannot_hold_runs_as_it_is(fault):
    (step, learners, batches), told = small_fit("cuda"), []
    powers = iter([1, 2, 4] * 2 + [1])

    def awkward(batch):
        return step(batch).cpu() if fault == "waits" else step(batch, next(powers))

    context = Context(device="cuda", tell=told.append)
    assert replay.replayed(awkward, learners, batches, context) is awkward
    assert len(told) == 1
    assert step(batches[0]).isfinite()
