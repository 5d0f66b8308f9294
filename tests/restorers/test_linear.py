import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from gaitray.model import Context
from gaitray.occlusion import FAMILIES, hide
from gaitray.restorers import RESTORERS, linear, quality
from gaitray.restorers.holdout import folds
from gaitray.restorers.linear import Linear

TOP_B = FAMILIES["block"]["topB"]


@given(seed=st.integers(0, 999), count=st.integers(2, 90), penalty=st.floats(1, 1e4))
def test_it_is_ridge_regression_for_each_mask(seed, count, penalty):
    rng = np.random.default_rng(seed)
    training, test = np.split(rng.integers(0, 256, (count + 3, 8, 8), np.uint8), [count])
    masks = rng.random(test.shape) < 0.4
    restored = Linear(penalty=penalty).fit(training, [TOP_B], Context())(hide(test, masks), masks)
    for image, guess, mask in zip(test, restored, masks, strict=True):
        ridge = Ridge(alpha=penalty * count).fit(training[:, ~mask] / 1, training[:, mask] / 1)
        expected = ridge.predict(image[None, ~mask] / 1)[0].clip(0, 255)
        assert guess[mask] == pytest.approx(expected, abs=0.6)


def test_more_images_than_components_give_the_leading_ones(walkers, monkeypatch):
    monkeypatch.setattr(linear, "CHUNK_PIXELS", 10_000)
    pixels = walkers[0].reshape(len(walkers[0]), -1)
    exact = np.linalg.svd(pixels - pixels.mean(axis=0), compute_uv=False) / len(pixels) ** 0.5
    found = np.linalg.norm(linear.Subspace.of(walkers[0], 30).basis, axis=0)
    assert found[::-1][:10] == pytest.approx(exact[:10], rel=0.01)


def test_near_copies_do_not_lure_the_penalty_down():
    rng = np.random.default_rng(0)  # people are pure noise, so nothing predicts a stranger
    people = rng.integers(60, 200, (28, 16, 16), np.uint8)
    training, test = people[:20].repeat(6, axis=0), people[20:]
    masks = TOP_B.masks(test)

    def psnr(restorer):
        restored = restorer.fit(training, [TOP_B], Context())(hide(test, masks), masks)
        return quality(test, restored, masks)["psnr"].mean()

    assert psnr(Linear()) > psnr(Linear(penalty=0.1))


@given(st.integers(2, 200))
def test_folds_hold_out_each_image_once_with_its_neighbours(count):
    assert np.concatenate([held for _, held in folds(count)]).tolist() == list(range(count))
    for rest, held in folds(count):
        assert sorted([*rest, *held]) == list(range(count))


def test_mean_fills_from_the_mean_image():
    training = np.array([[[10, 20]], [[30, 60]]], np.uint8)
    restore = RESTORERS["mean"]().fit(training, [TOP_B], Context())
    restored = restore(np.array([[[7, 0]]], np.uint8), np.array([[[False, True]]]))
    assert restored.tolist() == [[[7, 40]]]
