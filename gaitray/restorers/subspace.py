"""The principal components of images, and ridge regression from any pixels to the rest."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from gaitray.arrays import Array, Images, Masks
from gaitray.restorers.rehearsal import at_most

CHUNK_PIXELS = 2**24  # how many are held as floats at once


@dataclass(frozen=True)
class Subspace:
    """Images as `mean + basis @ z` with z of unit variance, in grey levels."""

    mean: Array  # [pixel]
    basis: Array  # [pixel, component], with orthogonal columns

    @classmethod
    def of(cls, images: Images, rank: int) -> Self:
        """Exact for up to `rank` images; by subspace iteration, in linear time, for more."""
        pixels = images.reshape(len(images), -1)
        mean = pixels.mean(axis=0)

        def covariance_times(axes: Array) -> Array:
            centre, axes = mean.astype(np.float32), axes.astype(np.float32)
            product = np.zeros(axes.shape)
            step = max(1, CHUNK_PIXELS // len(mean))
            for start in range(0, len(pixels), step):
                chunk = pixels[start : start + step] - centre
                product += chunk.T @ (chunk @ axes)
            return product / len(pixels)

        axes = _orthonormal((at_most(rank, pixels) - mean).T)
        for _ in range(2 if len(pixels) > rank else 0):
            axes = _orthonormal(covariance_times(axes))
        variances, rotation = np.linalg.eigh(axes.T @ covariance_times(axes))
        return cls(mean, axes @ (rotation * np.sqrt(variances.clip(0))))

    def complete(self, occluded: Images, masks: Masks, penalty: float) -> Images:
        """Predict each image's hidden pixels from its visible ones, which are kept.

        `penalty` is the variance of the noise that the regression expects in a visible pixel.
        """
        from scipy.linalg import cho_factor, cho_solve

        restored = occluded.reshape(len(occluded), len(self.mean)).copy()
        whole = np.diag(np.einsum("pc,pc->c", self.basis, self.basis) + penalty)
        for hidden, rows in sharing_a_mask(masks):
            lost = self.basis[hidden]
            factor = cho_factor(whole - lost.T @ lost, check_finite=False)
            for row in rows:  # one by one, so that rounding cannot depend on the batch
                evidence = np.where(hidden, 0, restored[row] - self.mean) @ self.basis
                guess = self.mean[hidden] + lost @ cho_solve(factor, evidence, check_finite=False)
                restored[row, hidden] = guess.round().clip(0, 255)
        return restored.reshape(occluded.shape)


def _orthonormal(columns: Array) -> Array:
    from scipy.linalg import qr

    return qr(columns, mode="economic", check_finite=False)[0]


def sharing_a_mask(masks: Masks) -> Iterator[tuple[Masks, list[int]]]:
    groups = defaultdict(list)
    for row, mask in enumerate(masks):
        groups[np.packbits(mask).tobytes()].append(row)
    return ((masks[rows[0]].ravel(), rows) for rows in groups.values())
