"""Ridge regression from the visible pixels to the hidden ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np

from gaitray.arrays import Array, Images, Masks, Weights
from gaitray.images import resize
from gaitray.keys import key_names
from gaitray.model import Context
from gaitray.occlusion import Occlusion
from gaitray.restorers.base import Restore, StorableRestorer
from gaitray.restorers.holdout import at_most, folds, masks_in_turn, shrink

PENALTIES = tuple(4.0**power for power in range(8))
TUNING_IMAGES = 1024
TUNING_SIZE = 64
PROBES_PER_FOLD = 32
CHUNK_PIXELS = 2**24  # how many are held as floats at once


@key_names("Linear", "rank", "penalty")
@dataclass(frozen=True, kw_only=True)
class Linear(StorableRestorer):
    """Solves a ridge regression for each mask, on the training images' principal components."""

    deterministic: ClassVar[bool] = True

    rank: int = 256  # components kept; the regression is exact for up to this many images
    penalty: float | None = None  # squared grey levels; by default chosen by cross-validation

    def __post_init__(self) -> None:
        self.check_ranges(rank=(1, 4096), penalty=(0.01, 1e9))

    def learn(self, images: Images, occlusions: Sequence[Occlusion], context: Context) -> Weights:
        penalty = self.penalty or self._choose_penalty(images, occlusions)
        return vars(Subspace.of(images, self.rank)) | {"penalty": np.array(penalty, float)}

    def load(self, weights: Weights, context: Context) -> Restore:
        subspace = Subspace(weights["mean"], weights["basis"])
        return partial(subspace.complete, penalty=float(weights["penalty"]))

    def _choose_penalty(self, images: Images, occlusions: Sequence[Occlusion]) -> float:
        images = at_most(TUNING_IMAGES, images)
        size = min(TUNING_SIZE, images.shape[-1])
        errors = np.zeros(len(PENALTIES))
        for rest, held in folds(len(images)):
            subspace = Subspace.of(resize(images[rest], size), self.rank)
            probes = at_most(PROBES_PER_FOLD, images[held])
            masks = shrink(masks_in_turn(probes, occlusions, first=held[0]), size)
            probes = resize(probes, size)
            for index, penalty in enumerate(PENALTIES):
                restored = subspace.complete(probes, masks, penalty)
                errors[index] += np.square(restored - probes.astype(float)).sum()
        # More pixels over the same body repeat the same evidence.
        return PENALTIES[errors.argmin()] * (images.shape[-1] / size) ** 2


@dataclass(frozen=True)
class Subspace:
    """Images as `mean + basis @ z` with z of unit variance, in grey levels."""

    mean: Array  # [pixel]
    basis: Array  # [pixel, component], with orthogonal columns

    @classmethod
    def of(cls, images: Images, rank: int) -> Self:
        """Finds the components: exactly for up to `rank` images, else by subspace iteration."""
        from scipy.linalg import qr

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

        axes = qr((at_most(rank, pixels) - mean).T, mode="economic", check_finite=False)[0]
        for _ in range(2 if len(pixels) > rank else 0):
            axes = qr(covariance_times(axes), mode="economic", check_finite=False)[0]
        variances, rotation = np.linalg.eigh(axes.T @ covariance_times(axes))
        return cls(mean, axes @ (rotation * np.sqrt(variances.clip(0))))

    def complete(self, occluded: Images, masks: Masks, penalty: float) -> Images:
        """Predicts each image's hidden pixels from its visible ones, which are kept.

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


def sharing_a_mask(masks: Masks) -> Iterator[tuple[Masks, list[int]]]:
    groups = defaultdict(list)
    for row, mask in enumerate(masks):
        groups[np.packbits(mask).tobytes()].append(row)
    return ((masks[rows[0]].ravel(), rows) for rows in groups.values())
