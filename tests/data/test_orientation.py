import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from gaitray.data import load
from gaitray.data.orientation import facing_right


def mirror(images, which):
    return np.where(which[:, None, None], images[:, :, ::-1], images)


@given(arrays(bool, 48))
def test_any_mix_of_directions_is_found(geis, mirrored):
    assert np.array_equal(facing_right(mirror(geis, mirrored), None), mirrored)


def test_loading_turns_and_names_those_facing_right(tmp_path, write, geis):
    for index, image in enumerate(mirror(geis[:4], np.array([False, True, True, False]))):
        write(f"{index}.png", image)
    data = load(tmp_path)
    assert np.array_equal(data.images, geis[:4]) and data.turned == ("1", "2")


def test_prepared_geis_are_not_turned_again(write, geis):
    write("a.png", geis[0, :, ::-1])
    assert not load(write("m.csv", "path,subject,cycle_frames\na.png,a,25")).turned


def test_an_unclear_gei_follows_its_view(geis):
    unclear = (0.45 * geis[0] + 0.55 * geis[0, :, ::-1]).astype(np.uint8)
    images, views = np.stack([*geis, unclear]), pd.Series(["090"] * 49)
    assert not facing_right(images, views).any()
    assert facing_right(images[:, :, ::-1], views).all()


def test_narrow_views_are_left_alone(geis):
    frontal = np.pad(geis[:8, :, ::-4], ((0, 0), (0, 0), (24, 24)))
    mirrored = np.arange(56) % 2 * (np.arange(56) < 48) > 0
    images = mirror(np.concatenate([geis, frontal]), mirrored)
    for views in (None, pd.Series(["090"] * 48 + ["000"] * 8)):
        assert np.array_equal(facing_right(images, views), mirrored)


@pytest.mark.parametrize("share", [0, 0.3, 0.8, 1])
def test_oblique_views_are_turned_too(geis, share):
    narrowed = [cv2.resize(gei, (40, 64), interpolation=cv2.INTER_AREA) for gei in geis]
    mirrored = np.random.default_rng(0).random(48) < share
    images = mirror(np.pad(narrowed, ((0, 0), (0, 0), (9, 15))), mirrored)
    for views in (None, pd.Series(["036"] * 48)):
        assert np.array_equal(facing_right(images, views), mirrored)


@pytest.fixture(scope="module")
def casia(real_data):
    return load(real_data / "casia-b-gei")


def test_no_real_gei_is_turned(casia):
    assert len(casia.table) == 1190 and not casia.turned
    assert not facing_right(casia.images, None).any()
    assert not facing_right(casia.images[casia.table["view"].isin(["036", "144"])], None).any()


def test_real_views_mirrored_at_random_are_found(casia):
    turnable = ~casia.table["view"].isin(["000", "180"]).to_numpy()
    wrong = []
    for seed in range(20):
        mirrored = np.random.default_rng(seed).random(len(turnable)) < 0.4
        right = facing_right(mirror(casia.images, mirrored), casia.table["view"])
        wrong.append(casia.table[right != (mirrored & turnable)])
    wrong = pd.concat(wrong)
    print("Wrong, on average:", (wrong["view"].value_counts() / 20).to_dict())
    assert set(wrong["subject"]) <= {"005"} and len(wrong) / 20 < 0.015 * turnable.sum()
