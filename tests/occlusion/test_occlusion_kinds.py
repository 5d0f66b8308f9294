import copy
import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gaitray.errors import InputError
from gaitray.occlusion import KINDS, sliding

BOX = np.s_[20:220, 70:170]
SLAB = np.zeros((1, 240, 240), np.uint8)
SLAB[0][BOX] = 255
CORNER = np.zeros((32, 32), bool)
CORNER[:8, :16] = True

shares, places = st.floats(0.01, 0.99), st.floats(0, 1)


def in_box(occlusion):
    return occlusion.masks(SLAB)[0][BOX]


def test_each_kind_is_its_own_family():
    in_time = ["fence", "wall", "crowd", "crop", "gaps"]
    assert list(KINDS) == ["patch", "irregular", "pole", "image", *in_time]
    assert [kind.family for kind in KINDS.values()] == list(KINDS)


@given(shares, places, places)
def test_the_hidden_share_is_the_one_asked_for(share, x, y):
    assert in_box(KINDS["patch"](area=share, x=x, y=y)).mean() == pytest.approx(share, abs=0.016)
    assert in_box(KINDS["pole"](width=share, x=x)).mean() == pytest.approx(share, abs=0.011)
    assert in_box(KINDS["pole"](width=share)).mean() == pytest.approx(share, abs=0.011)
    assert in_box(KINDS["irregular"](area=share)).mean() == pytest.approx(share, abs=0.001)


def test_a_patch_is_centred_on_its_place():
    hidden = np.argwhere(in_box(KINDS["patch"](area=0.04, x=0.3, y=0.8)))
    assert hidden.min(axis=0).tolist() == [140, 20]
    assert hidden.max(axis=0).tolist() == [179, 39]


@given(st.floats(0.01, 0.9))
def test_a_patch_on_the_edge_of_the_box_runs_to_the_edge_of_the_image(area):
    mask = KINDS["patch"](area=area, x=1, y=0).masks(SLAB)[0]
    assert mask[0, -1]
    assert not mask[-1, 0]


def test_a_pole_is_upright_and_at_its_place():
    mask = KINDS["pole"](width=0.1, x=0.25).masks(SLAB)[0]
    assert (mask == mask[0]).all()
    assert np.flatnonzero(mask[0]).tolist() == list(range(90, 100))


@pytest.mark.parametrize("kind", ["pole", "irregular"])
def test_random_kinds_vary_between_images_and_reach_the_whole_box(kind):
    slabs = (SLAB // 255 * np.arange(100, 250)[:, None, None]).astype(np.uint8)
    frequency = KINDS[kind](**{"width" if kind == "pole" else "area": 0.3}).masks(slabs).mean(0)
    assert frequency[BOX][:, 5:-5].min() > 0
    assert frequency.max() < 0.7


@pytest.mark.parametrize("steps", [2, 6, 11])
def test_sliding_patches_overlap_and_cover_the_image(steps):
    patches = sliding(steps)
    assert len(set(patches.values())) == steps**2
    assert {patch.family for patch in patches.values()} == {"sliding"}
    cover = sum(patch.masks(SLAB)[0].astype(int) for patch in patches.values())
    assert (cover.min(), cover[120, 120], cover.max()) == (1, 4, 4)


@pytest.mark.parametrize(
    ("make", "setting", "value"),
    [
        (KINDS["patch"], "area", 0),
        (KINDS["patch"], "area", 20),
        (KINDS["patch"], "x", -0.1),
        (KINDS["patch"], "y", float("nan")),
        (KINDS["irregular"], "area", 1),
        (KINDS["pole"], "width", 8),
        (KINDS["pole"], "x", 32),
        (sliding, "steps", 1),
        (sliding, "steps", 1000),
    ],
)
def test_bad_settings_are_named(make, setting, value):
    with pytest.raises(ValueError, match=f"^{setting} must be .* not {value}$"):
        make(**{setting: value})


def palette():
    image = Image.fromarray(CORNER.astype(np.uint8)).convert("P")
    image.putpalette([0, 0, 0, 128, 0, 0])
    return image


@pytest.mark.parametrize(
    "image",
    {
        "1-bit": Image.fromarray(CORNER),
        "0/1": Image.fromarray(CORNER.astype(np.uint8)),
        "8-bit": Image.fromarray(CORNER * np.uint8(255)),
        "16-bit 0/1": Image.fromarray(CORNER.astype(np.uint16)),
        "16-bit": Image.fromarray(CORNER * np.uint16(65535)),
        "palette": palette(),
        "alpha": Image.fromarray(np.dstack([0 * CORNER] * 3 + [255 * CORNER]).astype(np.uint8)),
    }.values(),
)
def test_a_drawn_mask_in_any_encoding_travels_without_its_file(image, tmp_path):
    path = tmp_path / "mask.png"
    image.save(path)
    shipped = pickle.dumps(KINDS["image"](path=path))
    path.unlink()
    for size in (16, 64):
        expected = np.zeros((2, size, size), bool)
        expected[:, : size // 4, : size // 2] = True
        assert np.array_equal(pickle.loads(shipped).masks(expected.astype(np.uint8)), expected)


def test_a_copy_of_a_drawn_mask_reads_a_file_only_if_it_names_another(tmp_path):
    first, second = tmp_path / "first.png", tmp_path / "second.png"
    Image.fromarray(SLAB[0]).save(first)
    Image.fromarray(~SLAB[0]).save(second)
    drawn = KINDS["image"](path=first)
    first.unlink()
    for other in (copy.deepcopy(drawn), dataclasses.replace(drawn, family="street")):
        assert np.array_equal(other.masks(SLAB), SLAB > 0)
    assert np.array_equal(dataclasses.replace(drawn, path=second).masks(SLAB), SLAB == 0)


def test_a_useless_mask_file_is_refused(tmp_path):
    path = tmp_path / "mask.png"
    with pytest.raises(InputError, match=r"mask\.png"):
        KINDS["image"](path=path)
    Image.new("L", (8, 8)).save(path)
    with pytest.raises(ValueError, match=r"mask\.png is all one shade"):
        KINDS["image"](path=path)


def test_a_drawing_too_fine_for_the_images_is_refused(tmp_path):
    hairline = np.zeros((1000, 1000), bool)
    hairline[:, 500] = True
    Image.fromarray(hairline).save(tmp_path / "mask.png")
    with pytest.raises(InputError, match=r"mask\.png hides nothing at 240 x 240"):
        KINDS["image"](path=tmp_path / "mask.png").masks(SLAB)
