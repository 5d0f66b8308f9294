"""`gaitbase` against its paper's description."""

from itertools import islice, product

import numpy as np
import pytest
import torch

from gaitray.classifiers import GaitBase
from gaitray.classifiers.gaitbase_network import strip_loss
from gaitray.model import Context
from gaitray.spec.study import read_study

PUBLISHED = read_study("gaitbase-paper").backbones["gaitbase"].model


def test_at_the_published_width_it_has_the_described_layers():
    def layer(before, after, kernel=3):
        return before * after * kernel**2 + 2 * after  # and its batch norm

    blocks = layer(1, 64) + 2 * layer(64, 64)
    blocks += sum(
        layer(w, 2 * w) + layer(2 * w, 2 * w) + layer(w, 2 * w, 1) for w in (64, 128, 256)
    )
    heads = 16 * (512 * 256 + 2 * 256 + 256 * 74)
    network = PUBLISHED.build(74, 64)
    assert sum(p.numel() for p in network.parameters()) == blocks + heads == 7_305_408
    assert network.backbone(torch.zeros(1, 1, 64, 44)).shape == (1, 512, 16, 11)
    assert network.eval()(torch.zeros(1, 2, 64, 64))[1].shape == (1, 16, 256)


def test_the_published_rate_falls_to_a_tenth_three_times():
    optimiser = PUBLISHED.build_optimiser(torch.nn.Linear(1, 1))
    assert list(PUBLISHED.build_schedule(optimiser, 60_000).milestones) == [20_000, 40_000, 50_000]
    assert (optimiser.defaults["lr"], optimiser.defaults["momentum"]) == (0.1, 0.9)


def test_the_triplet_loss_is_the_mean_over_the_triplets_that_have_one():
    vectors, labels = torch.randn(6, 2, 3, generator=torch.manual_seed(0)), torch.arange(6) // 2
    wanted = []
    for points in vectors.unbind(1):
        losses = [
            (points[a] - points[p]).norm() - (points[a] - points[n]).norm() + 0.2
            for a, p, n in product(range(6), repeat=3)
            if a != p and labels[a] == labels[p] != labels[n]
        ]
        wanted.append(np.mean([loss for loss in losses if loss > 0]))
    found = strip_loss(vectors, torch.zeros(6, 2, 3), labels, 0.2)
    assert found.item() == pytest.approx(np.log(3) + np.mean(wanted), abs=1e-4)


@pytest.mark.parametrize(("classes", "counts"), [(20, [3] * 8), (2, [12, 12])])
def test_a_batch_has_several_walks_of_each_class(classes, counts):
    labels = np.repeat(np.arange(classes), np.arange(classes) * 9 + 1)
    for batch in islice(GaitBase().build_sampler(labels, np.random.default_rng(0)), 5):
        assert np.unique(labels[batch], return_counts=True)[1].tolist() == counts


def test_the_order_of_frames_is_nothing_to_it_and_one_frame_is_enough():
    walks = list(np.random.default_rng(0).integers(0, 255, (4, 9, 64, 64), np.uint8))
    model = GaitBase(steps=1, width=2, batch_size=4, walks=2, optimiser="sgd", shift=0.1)
    embed = model.embedder(model.fit(walks, np.arange(4) % 2, Context()), Context())
    forwards, backwards, single = embed([walks[0], walks[0][::-1], walks[0][:1]])
    np.testing.assert_allclose(forwards, backwards, atol=1e-2)
    assert not np.allclose(forwards, single, atol=1e-2)
