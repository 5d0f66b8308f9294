import numpy as np
import pytest

from gaitray.restorers import quality

CLEAN = np.full((1, 16, 16), 102, np.uint8)
QUARTER = np.zeros(CLEAN.shape, bool)
QUARTER[:, :4] = True


def test_psnr_of_a_known_error():
    scores = quality(CLEAN, np.where(QUARTER, np.uint8(153), CLEAN), QUARTER)  # off by 0.2
    assert scores["psnr"] == pytest.approx([20])
    assert scores["psnr_hidden"] == pytest.approx([-20 * np.log10(0.2)])


def test_ssim_of_flat_images_is_its_luminance_term():
    expected = (2 * 0.4 * 0.2 + 0.01**2) / (0.4**2 + 0.2**2 + 0.01**2)
    assert quality(CLEAN, CLEAN // 2, QUARTER)["ssim"] == pytest.approx([expected])


def test_psnr_is_capped_for_each_image():
    restored = np.concatenate([CLEAN, CLEAN, CLEAN + 51])
    restored[1, 0, 0] += 1  # 72 dB
    scores = quality(CLEAN.repeat(3, axis=0), restored, QUARTER.repeat(3, axis=0))
    assert scores["psnr"] == pytest.approx([60, 60, -20 * np.log10(0.2)])


def test_an_empty_mask_hides_no_error():
    assert quality(CLEAN, CLEAN // 2, QUARTER & False)["psnr_hidden"].tolist() == [60]
