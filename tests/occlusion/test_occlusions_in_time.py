"""Occlusions that change from frame to frame."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitray.data.generated import typical, typical_walk
from gaitray.images import Walk
from gaitray.images.walks import even_weights
from gaitray.occlusion import FAMILIES, KINDS, Crop, Crowd, Fence, FrameOcclusion, Gaps, Wall
from gaitray.occlusion.frames import occlude_walk

IN_TIME = [kind() for kind in KINDS.values() if kind.reads_frames]
WALK = typical_walk()


def walk_of(frames, cycle=25):
    return Walk(frames, np.arange(len(frames)), even_weights(len(frames)), cycle)


def solid(count, cycle=25):
    return walk_of(np.full((count, 64, 64), 255, np.uint8), cycle)


@pytest.mark.parametrize("occlusion", IN_TIME, ids=repr)
def test_a_walk_is_occluded_alike_in_any_process_and_left_alone(occlusion):
    before = WALK.frames.copy()
    one, other = occlusion.occlude_walk(WALK), pickle.loads(pickle.dumps(occlusion))
    assert np.array_equal(other.occlude_walk(typical_walk()).walk.frames, one.walk.frames)
    assert np.array_equal(WALK.frames, before) and not np.array_equal(one.walk.frames, before)
    assert not one.walk.frames[one.masks].any()


@pytest.mark.parametrize("occlusion", IN_TIME, ids=repr)
@given(st.integers(1, 12), st.integers(16, 40), st.floats(0, 1))
def test_any_walk_is_taken(occlusion, count, size, share):
    frames = (np.random.default_rng(0).random((count, size, size)) < share) * np.uint8(255)
    occluded = occlusion.occlude_walk(walk_of(frames, cycle=0))
    assert occluded.gei()[0].shape == (size, size) and len(occluded.frames()) >= 1


@pytest.mark.parametrize("occlusion", [Fence(), Wall(), Crowd(), Crop()], ids=repr)
def test_a_gei_model_sees_the_mean_of_the_occluded_frames(occlusion):
    occluded = occlusion.occlude_walk(walk_of(WALK.frames))
    assert np.abs(occluded.gei()[0] - occluded.walk.frames.mean(axis=0)).max() < 0.51


@pytest.mark.parametrize("cover", [0.3, 0.6])
def test_bars_stand_still_while_the_walker_passes(cover):
    masks = Fence(cover=cover).occlude_walk(solid(80, cycle=25.6)).masks  # two pixels a frame
    assert masks.mean() == pytest.approx(cover, abs=0.04) and (masks == masks[:, :1]).all()
    assert np.array_equal(masks[1:, :, 2:], masks[:-1, :, :-2])


def test_a_wall_hides_the_lower_body_for_one_stretch():
    masks = Wall(height=0.25, duration=0.4).occlude_walk(solid(100)).masks
    behind = np.flatnonzero(masks[:, -1, 32])
    assert abs(len(behind) - 40) <= 1 and (np.diff(behind) == 1).all()
    assert not masks[:, :48].any() and masks[behind, 48:, 32].all()
    assert Wall(duration=1).occlude_walk(solid(9)).masks[:, 32:].all()


@given(st.integers(2, 90), st.floats(0.05, 0.95), st.integers(1, 12))
def test_gaps_take_their_share_in_runs(count, share, length):
    occluded = Gaps(share=share, length=length).occlude_walk(solid(count))
    lost = ~occluded.present
    assert lost.sum() == round(share * count)
    assert np.diff(lost, prepend=False, append=False).sum() / 2 <= lost.sum() / length + 1
    if not lost.all():  # missing frames do not dim the mean
        assert len(occluded.frames()) == count - lost.sum() and occluded.gei()[0].min() == 255


def test_a_crop_is_scaled_to_full_height():
    frames = np.zeros((1, 64, 64), np.uint8)
    frames[:, :32, 30:34], frames[:, 32:, 22:42] = 255, 255
    for crop, width in (Crop(bottom=0.5), 8), (Crop(top=0.5), 40):
        [frame] = crop.occlude_walk(walk_of(frames)).frames()
        assert ((frame[1:-1] > 127).sum(axis=1) == width).all()


def test_a_passer_by_merges_with_one_stretch_of_the_walk():
    frames = Crowd(duration=0.4).occlude_walk(WALK).walk.frames
    changed = np.flatnonzero((frames != WALK.frames).any(axis=(1, 2)))
    assert abs(len(changed) - 0.4 * len(frames)) <= 1 and (np.diff(changed) == 1).all()
    assert frames[changed].sum() > 1.4 * WALK.frames[changed].sum()


def test_a_region_of_the_gei_is_hidden_in_every_frame():
    band = FAMILIES["block"]["topB"]
    masks = occlude_walk(band, WALK, typical()).masks
    assert (masks == band.masks(typical()[None])).all()


def test_frames_or_masks_of_the_wrong_shape_are_refused():
    @dataclass(frozen=True, kw_only=True)
    class Careless(FrameOcclusion):
        def occlude_frames(self, walk, rng):
            return walk.frames, walk.frames[0] > 0

    with pytest.raises(TypeError, match=r"Careless\.occlude_frames must return"):
        Careless(family="own").occlude_walk(WALK)


@pytest.mark.parametrize("occlusion", IN_TIME, ids=repr)
@pytest.mark.parametrize("value", [-1, 60.0, float("nan")])
def test_every_share_is_range_checked(occlusion, value):
    for name in vars(occlusion).keys() - {"family", "length"}:
        with pytest.raises(ValueError, match=name):
            replace(occlusion, **{name: value})
