"""What every restorer promises, on tiny generated data."""

import dataclasses
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gaitray.images import resize
from gaitray.model import Context, DivergedError, is_random
from gaitray.occlusion import FAMILIES, Irregular, hide
from gaitray.restorers import RESTORERS, quality

TINY = {
    "gan": {"steps": 40, "size": 32, "width": 8, "batch_size": 8, "learning_rate": 2e-3},
    "best": {"steps": 10, "width": 4},
}
BLOCKS = FAMILIES["block"]
OCCLUSIONS = [BLOCKS["topB"], BLOCKS["leftB"], Irregular()]


def tiny(name, **settings):
    return RESTORERS[name](**TINY.get(name, {}) | settings)


@pytest.fixture(scope="module", params=RESTORERS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def restore(name, walkers):
    return tiny(name).fit(walkers[0], OCCLUSIONS, Context(seed=1))


@pytest.fixture(scope="module")
def case(walkers):
    """Clean images of unseen subjects, the occluded ones, and masks both shared and distinct."""
    clean = np.tile(walkers[1][::6], (len(OCCLUSIONS), 1, 1))
    masks = np.concatenate([occlusion.masks(walkers[1][::6]) for occlusion in OCCLUSIONS])
    return clean, hide(clean, masks), masks


def test_the_hidden_region_gets_nearer_the_truth(name, restore, case):
    clean, occluded, masks = case
    restored = restore(occluded, masks)
    assert (restored.shape, restored.dtype) == (clean.shape, np.uint8)
    rows = slice(len(clean) // 3)  # the band, which even inpainting can bridge
    before, after = (quality(clean, x, masks)["psnr_hidden"][rows] for x in (occluded, restored))
    assert after.mean() > before.mean() + 3


def test_inputs_are_left_alone(restore, case):
    _, occluded, masks = case
    copies = occluded.copy(), masks.copy()
    restore(*copies)
    assert np.array_equal(copies[0], occluded) and np.array_equal(copies[1], masks)


def test_an_image_does_not_depend_on_its_batch(restore, case):
    _, occluded, masks = case
    together = restore(occluded, masks)
    assert np.array_equal(restore(occluded[::-1], masks[::-1])[::-1], together)
    for row in (0, 7, 17):
        assert np.array_equal(restore(occluded[[row]], masks[[row]])[0], together[row])


@given(masks=arrays(bool, (2, 4, 4)), shade=st.integers(1, 255))
def test_hidden_pixels_are_never_read_and_visible_ones_are_kept(name, restore, case, masks, shade):
    masks = masks.repeat(8, axis=1).repeat(8, axis=2)
    occluded = hide(case[0][:2], masks)
    restored = restore(occluded, masks)
    assert np.array_equal(restore(np.where(masks, np.uint8(shade), occluded), masks), restored)
    if RESTORERS[name].uses_mask:
        assert np.array_equal(hide(restored, masks), occluded)


def test_uses_mask_is_true_to_its_word(name, restore, case):
    _, occluded, masks = case
    untold = restore(occluded, np.zeros_like(masks))
    assert np.array_equal(untold, restore(occluded, masks)) != RESTORERS[name].uses_mask


def test_learns_is_true_to_its_word(name, restore, case, walkers):
    other = tiny(name).fit(walkers[0][:12], OCCLUSIONS, Context(seed=1))
    assert np.array_equal(other(*case[1:]), restore(*case[1:])) != RESTORERS[name].learns


def test_it_counts_as_random_only_if_the_seed_changes_it(name, restore, case, walkers):
    other = tiny(name).fit(walkers[0], OCCLUSIONS, Context(seed=2))
    assert np.array_equal(other(*case[1:]), restore(*case[1:])) != is_random(tiny(name))


def test_the_seed_fixes_the_result_however_training_is_watched(name, restore, case, walkers):
    shares, views = [], []

    def report(done, apply):
        shares.append(done)
        views.append(apply(case[1][:2], case[2][:2]))

    state = torch.manual_seed(99).get_state()
    again = tiny(name).fit(walkers[0], OCCLUSIONS, Context(seed=1, report=report))
    assert torch.equal(torch.get_rng_state(), state)
    assert np.array_equal(again(*case[1:]), restore(*case[1:]))
    steps = getattr(tiny(name), "steps", 0)
    assert shares == [done / steps for done in range(1, steps + 1)]
    if steps:
        assert np.array_equal(views[-1], restore(*case[1:])[:2])
        assert not np.array_equal(views[0], views[-1])


@pytest.mark.parametrize(("count", "side", "shade"), [(1, 16, 1), (3, 19, 1), (5, 16, 0)])
def test_few_odd_and_blank_images(name, walkers, count, side, shade):
    images = resize(walkers[0][:count], side) * np.uint8(shade)
    restorer = tiny(name, steps=2) if name in TINY else tiny(name)
    masks = BLOCKS["topB"].masks(images)
    restored = restorer.fit(images, [BLOCKS["topB"]], Context())(hide(images, masks), masks)
    assert (restored.shape, restored.dtype) == (images.shape, np.uint8)
    if restorer.learns and restorer.uses_mask:
        assert np.abs(restored - images.astype(int)).mean() < 3


@pytest.mark.parametrize("value", [-1, float("nan")])
def test_every_setting_is_range_checked(name, value):
    for field in dataclasses.fields(RESTORERS[name]):
        if isinstance(value, int) or "float" in str(field.type):
            with pytest.raises(ValueError, match=field.name):
                RESTORERS[name](**{field.name: value})


@pytest.mark.parametrize("network", TINY)
def test_divergence_is_an_error(network, walkers):
    restorer = tiny(network)
    vars(restorer)["learning_rate"] = 1e30  # past the range check
    with pytest.raises(DivergedError):
        restorer.fit(walkers[0], OCCLUSIONS, Context())


def test_importing_is_light():
    code = "import sys, gaitray.restorers; print({'torch', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
