"""What holds for every occlusion of GEIs."""

import dataclasses
import json
import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from gaitray.data.generated import generate, typical
from gaitray.occlusion import FAMILIES, KINDS, hide, sliding
from gaitray.occlusion.geometry import box

FIXED = FAMILIES["block"] | FAMILIES["component"] | sliding(2)


@pytest.fixture(scope="module", params=[*FIXED, *(n for n in KINDS if not KINDS[n].reads_frames)])
def occlusion(request, tmp_path_factory):
    if request.param == "image":
        path = tmp_path_factory.mktemp("mask") / "triangle.png"
        cv2.imwrite(str(path), np.tri(40, dtype=np.uint8) * 255)
        return KINDS["image"](path=path)
    return FIXED.get(request.param) or KINDS[request.param]()


@pytest.fixture(scope="module")
def images():
    return generate(subjects=6).images[::3]


def test_hides_some_of_the_walker_and_leaves_the_rest(occlusion, images):
    before = images.copy()
    masks = occlusion.masks(images)
    hidden = hide(images, masks)
    assert (masks.shape, masks.dtype, hidden.dtype) == (images.shape, bool, np.uint8)
    assert not hidden[masks].any()
    assert np.array_equal(hidden[~masks], before[~masks])
    assert np.array_equal(images, before)
    assert 0.2 < hidden.sum() / images.sum() < 0.998


def test_an_image_has_one_mask_in_any_batch_and_process(occlusion, images):
    shipped = pickle.loads(pickle.dumps(occlusion))
    assert np.array_equal(shipped.masks(images[:3:-1]), occlusion.masks(images)[:3:-1])
    assert occlusion.masks(images[:0]).shape == (0, 64, 64)


def test_fields_describe_it(occlusion, images):
    fields = dataclasses.asdict(occlusion)
    json.dumps({name: value for name, value in fields.items() if name != "path"})
    assert np.array_equal(type(occlusion)(**fields).masks(images), occlusion.masks(images))


@pytest.mark.parametrize("reshape", [cv2.dilate, cv2.erode])
def test_mask_does_not_follow_the_hidden_outline(occlusion, images, reshape):
    changed = 0
    for image in images:
        mask = occlusion.mask(image, np.random.default_rng(0))
        left, top, width, height = box(image)
        inner = np.zeros_like(mask)
        inner[top + 1 : top + height - 1, left + 1 : left + width - 1] = True
        other = np.where(mask & inner, reshape(image, np.ones((3, 3))), image)
        changed += (other != image).sum()
        assert np.array_equal(occlusion.mask(other, np.random.default_rng(0)), mask)
    assert changed > 100


def test_hides_the_same_region_at_any_size(occlusion):
    small, large = (occlusion.mask(typical(size), np.random.default_rng(0)) for size in (64, 256))
    shrunk = large[2::4, 2::4]
    assert (small & shrunk).sum() / (small | shrunk).sum() > 0.7


def test_blank_and_solid_images(occlusion):
    masks = occlusion.masks(np.stack([np.full((64, 64), level, np.uint8) for level in (0, 255)]))
    assert masks.any(axis=(1, 2)).all()
    assert not masks.all(axis=(1, 2)).any()


@given(image=arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_takes_any_image(occlusion, image):
    assert occlusion.mask(image, np.random.default_rng(0)).shape == image.shape
