"""How close restored images are to the clean ones."""

import numpy as np

from gaitray.arrays import Array, Images, Masks

PSNR_CAP = 60.0  # dB; a perfect restoration would otherwise make every mean infinite


def quality(clean: Images, restored: Images, masks: Masks) -> dict[str, Array]:
    """Returns each image's `psnr`, `ssim` and `psnr_hidden` (PSNR over its hidden pixels alone)."""
    from skimage.metrics import structural_similarity

    scores = np.empty((3, len(clean)))
    for index, (image, guess, mask) in enumerate(zip(clean, restored, masks, strict=True)):
        image, guess = image / 255, guess / 255
        scores[:, index] = (
            _psnr(image, guess),
            structural_similarity(image, guess, data_range=1),
            _psnr(image[mask], guess[mask]),
        )
    return dict(zip(("psnr", "ssim", "psnr_hidden"), scores, strict=True))


def _psnr(clean: Array, restored: Array) -> float:
    from skimage.metrics import peak_signal_noise_ratio

    if np.array_equal(clean, restored):  # also when nothing is hidden
        return PSNR_CAP
    return min(peak_signal_noise_ratio(clean, restored, data_range=1), PSNR_CAP)
