import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitray.data import load
from gaitray.images import find_background, read_walker, write_png


@pytest.fixture
def shadowed(geis):
    """One has a foot in a corner, one a shadow along the ground, and one a wall at its side."""
    images = geis[:12].copy()
    images[1, -3:, :3] = images[4, -4:] = images[7, :, :8] = 255
    return images


def saved(write, images):
    paths = [write(f"gei/{index:02}.png", image) for index, image in enumerate(images)]
    return paths[0].parent


def test_black_on_white_is_as_clean_whatever_is_selected_or_cached(write, shadowed, tmp_path):
    root = saved(write, ~shadowed)
    for _ in range(2):
        data = load(root, cache=tmp_path / "cache")
        assert np.array_equal(data.images, shadowed) and len(data.inverted) == 12
    for index in 1, 4, 7:
        assert np.array_equal(
            load(root, where={"subject": [str(index)]}).images[0], shadowed[index]
        )


def test_the_cache_follows_a_change_of_the_sets_background(write, shadowed, tmp_path):
    root = saved(write, ~shadowed)
    load(root, cache=tmp_path / "cache")
    for index in {*range(12)} - {7}:
        write(f"gei/{index:02}.png", shadowed[index])
    assert np.array_equal(load(root, cache=tmp_path / "cache").images, load(root).images)


def test_white_corners_invert_nothing_in_a_black_set(write, geis):
    images = geis[:6].copy()
    images[2, [0, -1]] = images[2, :, [0, -1]] = 255
    data = load(saved(write, images))
    assert np.array_equal(data.images, images) and not data.inverted


def test_a_mixed_set_keeps_what_is_plain_and_lists_the_rest(write, shadowed):
    data = load(saved(write, [*~shadowed[:8], *shadowed[8:]]))
    assert np.array_equal(data.images, np.delete(shadowed, 7, axis=0)) and len(data.inverted) == 7
    ((item, reason),) = data.left_out.to_numpy()
    assert item == "07.png" and "mixes" in reason


@given(st.integers(0, 47), st.booleans(), st.integers(0, 15), st.integers(0, 18))
def test_one_image_alone_whatever_its_corners(tmp_path_factory, geis, index, white, corners, crop):
    image = geis[index, :, crop : 64 - crop].copy()
    for bit, (row, column) in enumerate([(0, 0), (0, -1), (-1, 0), (-1, -1)]):
        image[row, column] = 255 * (corners >> bit & 1)
    write_png(path := tmp_path_factory.getbasetemp() / "alone.png", ~image if white else image)
    assert np.array_equal(read_walker(path, find_background([path]))[0], image)
