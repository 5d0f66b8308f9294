"""Restoring a walk from its own frames."""

import numpy as np
import pytest

from gaitray.data.walker import Body, silhouette
from gaitray.images import Walk
from gaitray.images.walks import even_weights
from gaitray.occlusion import Crowd, Fence, Gaps, Wall
from gaitray.restorers import Temporal


def walk(period):
    frames = np.array([silhouette(Body(), t / period) for t in range(3 * period)])
    return Walk(frames, np.arange(len(frames)), even_weights(len(frames)), period)


def error(restorer, occlusion, clean):
    restored = restorer.restore_walk(occlusion.occlude_walk(clean))
    assert not restored.masks.any()
    return np.abs(restored.walk.frames.astype(int) - clean.frames).mean()


@pytest.mark.parametrize("period", [20, 31])
@pytest.mark.parametrize("occlusion", [Fence(), Wall(), Gaps(), Crowd()], ids=repr)
def test_the_same_phase_restores_frames_far_better_than_the_plain_mean(occlusion, period):
    clean = walk(period)
    plain = error(Temporal(tolerance=1000), occlusion, clean)
    assert error(Temporal(), occlusion, clean) < 0.6 * plain


def test_visible_pixels_are_kept_and_those_that_no_frame_shows_stay_unknown():
    clean = walk(24)
    masks = np.random.default_rng(0).random(clean.frames.shape) < 0.3
    masks[:, 10:20] = True
    frames, unknown = Temporal().restore_frames(clean.frames * ~masks, masks, clean.times)
    assert np.array_equal(frames[~masks], clean.frames[~masks])
    assert unknown[:, 10:20].all() and unknown.sum() == unknown[:, 10:20].size


def test_a_clean_walk_and_a_blank_one_are_left_as_they_are():
    clean = walk(24)
    for frames in clean.frames, 0 * clean.frames:
        restored, _ = Temporal().restore_frames(frames, np.zeros(frames.shape, bool), clean.times)
        assert np.array_equal(restored, frames)
