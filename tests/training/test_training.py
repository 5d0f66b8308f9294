import copy
import itertools

import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from gaitray.model import Context, DivergedError
from gaitray.training.adam import Adam
from gaitray.training.batches import resident, sampled, shuffles
from gaitray.training.device import load_weights, place, seeded, weights_of
from gaitray.training.inference import infer, settle
from gaitray.training.learner import Learner
from gaitray.training.loop import train
from gaitray.training.pixels import jitter, to_images, to_pixels


@given(count=st.integers(1, 40), batch_size=st.integers(1, 50))
def test_batches_are_full_and_show_every_sample_equally_often(count, batch_size):
    batches = list(itertools.islice(sampled(lambda _: shuffles(count, batch_size), "cpu"), count))
    assert {len(batch) for batch in batches} == {batch_size}
    assert torch.cat(batches).bincount().tolist() == [batch_size] * count


def test_every_byte_survives_the_trip_through_pixels():
    images = np.arange(256, dtype=np.uint8).reshape(1, 16, 16)[:, :, ::-1]
    assert np.array_equal(to_images(to_pixels(resident(images, "cpu"))), images)


def test_shrinking_does_not_alias():
    stripes = torch.tensor([255, 0, 0, 0], dtype=torch.uint8).repeat(1, 32, 8)
    assert to_pixels(stripes, 8)[..., 1:-1].mean() == pytest.approx(0.25)


def test_seeded_numbers_follow_the_seed_and_leave_the_callers_alone():
    def draw(seed):
        with seeded(Context(seed=seed)):
            return torch.rand(1).item()

    before = torch.get_rng_state()
    assert draw(1) == draw(1) != draw(2)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    ("amounts", "reach"), [((0.1, 0, 0), 4), ((0, 0.2, 0), 2), ((0, 0, 30), 5)]
)
def test_jitter_moves_chosen_images_as_far_as_stated(amounts, reach):
    torch.manual_seed(0)
    pixels = torch.zeros(300, 1, 40, 40)
    pixels[..., 19:21, 29:31] = 1  # 10 pixels right of the centre
    chosen = torch.arange(300) > 0
    moved = jitter(pixels, chosen, *amounts)[:, 0]
    assert torch.equal(moved[0], pixels[0, 0])
    rows, columns = (moved.sum(axis) @ torch.arange(40.0) / moved.sum((1, 2)) for axis in (2, 1))
    farthest = max((rows - 19.5).abs().max(), (columns - 29.5).abs().max())
    assert farthest == pytest.approx(reach, abs=0.25)


@given(count=st.integers(1, 20), chunk=st.integers(1, 9))
def test_inference_covers_every_input_and_restores_each_mode(count, chunk):
    network = nn.Sequential(nn.Dropout(0.9), nn.Dropout(0.9).eval())
    values = np.arange(count, dtype=np.float32)
    result = infer(network, lambda a, b: network(a + b), values, values, device="cpu", chunk=chunk)
    assert np.array_equal(result, 2 * values)
    assert [module.training for module in network.modules()] == [True, True, False]


def test_an_output_that_is_not_finite_is_refused():
    with pytest.raises(DivergedError):
        infer(nn.Identity(), torch.log, np.zeros(3), device="cpu")


def test_training_reports_each_step_until_the_loss_diverges():
    losses, reports = iter(torch.tensor([1.0, 0.5, float("nan"), 0.1])), []
    context = Context(report=lambda done, apply: reports.append(done))
    with pytest.raises(DivergedError, match="step 3 of 4"):
        train(lambda loss: loss, losses, 4, context, print, [], None)
    assert reports == [0.25, 0.5]


def test_a_step_is_adams_and_touches_only_its_own_parameters():
    plain = nn.ModuleList([nn.Conv2d(2, 3, 3), nn.Linear(1, 1)])  # the second is never used
    plain[0].bias.requires_grad_(False)
    ours, other = place(copy.deepcopy(plain), "cpu"), nn.Parameter(torch.ones(()))
    fused = Learner(
        ours, Context(), Adam(ours.parameters(), 0.1, betas=(0.5, 0.9), weight_decay=0.3)
    )
    reference = torch.optim.AdamW(plain.parameters(), 0.1, (0.5, 0.9), weight_decay=0.3)
    for values in torch.rand(3, 1, 2, 5, 5):
        fused.descend(lambda values=values: ours[0](values).square().sum() * other)
        reference.zero_grad()
        plain[0](values).square().sum().backward()
        reference.step()
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())
    assert other.grad is None


def test_settling_averages_the_batches_and_spares_frozen_layers():
    frozen, live = nn.BatchNorm1d(1, eps=1e-12).eval(), nn.BatchNorm1d(1)
    frozen.running_mean += 1
    live.running_mean += 100
    settle(nn.Sequential(frozen, live), torch.tensor([[0.0, 2], [6, 8]])[..., None])
    assert (frozen.running_mean, live.running_mean, live.running_var) == (1, 3, 2)
    assert live.momentum == 0.1


def test_channels_last_weights_survive_safetensors():
    saved, loaded = place(nn.Conv2d(2, 3, 3), "cpu"), nn.Conv2d(2, 3, 3)
    load_weights(loaded, safetensors.numpy.load(safetensors.numpy.save(weights_of(saved))))
    assert torch.equal(loaded.weight, saved.weight)
