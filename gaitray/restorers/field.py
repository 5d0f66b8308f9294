"""A Gaussian model of GEIs that needs few subjects: the linear half of `best`."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from gaitray.arrays import Masks, Weights
from gaitray.restorers.linear import sharing_a_mask

SAMPLES = 1536  # fewer images than this are made up with reshaped ones
STILL = 0.002  # pixels with under this share of the greatest variance are given their mean
NOISE = 0.005  # the ridge penalty, as a share of the greatest variance
REACH = 0.5  # share of the image's side over which correlations fade by 1/e
PROFILE_KNOTS = 16
PROFILE_SHRINKAGE = 0.015
USUAL = 1.5  # times the median squared distance from the median image
WIDEN, SWAY, STRETCH = 0.06, 0.013, 0.037  # deviations of reshaping, as shares of half the image
KNOTS = (5, 3)


@dataclass(frozen=True)
class Field:
    """A Gaussian model, fitted to images [image, 1, size, size] in [0, 1]."""

    mean: Tensor  # [pixel]
    moving: Tensor  # [pixel]: those that the precision covers
    precision: Tensor

    @classmethod
    def of(cls, pixels: Tensor) -> Self:
        size, pixels = pixels.shape[-1], _tame_outliers(pixels)
        samples = enlarge(pixels, SAMPLES).flatten(1)
        variance, mean = torch.var_mean(samples, dim=0)
        moving = variance > STILL * variance.max()
        centred = (samples - mean)[:, moving]
        places = moving.view(size, size).nonzero() / size
        covariance = centred.T @ centred / len(centred)
        # With few subjects, correlations between distant pixels are mostly chance.
        covariance *= torch.exp(-torch.cdist(places, places) / REACH)
        covariance.diagonal().add_(NOISE * variance.max() + 1e-8)
        precision = torch.cholesky_inverse(torch.linalg.cholesky(covariance))

        # One distant relation is no chance: a GEI is centred, so its two sides balance. The
        # coarse profile of column sums therefore gets back the covariance of the real images.
        profile = _profile_axes(size, moving)
        faded = profile @ covariance.double() @ profile.T
        real = (pixels.flatten(1) - mean)[:, moving].double() @ profile.T
        wanted = torch.lerp(real.T @ real / len(real), faded, PROFILE_SHRINKAGE)
        precision += (profile.T @ (wanted.inverse() - faded.inverse()) @ profile).float()
        return cls(mean, moving, precision)

    def weights(self) -> Weights:
        return {name: tensor.cpu().numpy() for name, tensor in vars(self).items()}

    @classmethod
    def load(cls, weights: Weights, device: str) -> Self:
        return cls(**{name: torch.as_tensor(one, device=device) for name, one in weights.items()})

    def complete(self, pixels: Tensor, masks: Masks) -> Tensor:
        """Sets each hidden pixel to its expected value, given the visible ones."""
        completed = pixels.flatten(1).clone()
        for mask, rows in sharing_a_mask(masks):
            hidden = torch.tensor(mask, device=pixels.device)
            lost, unknown = hidden[self.moving], (hidden & self.moving).nonzero()[:, 0]
            coupling = self.precision[lost]
            factor = torch.linalg.cholesky(coupling[:, lost])
            for row in rows:  # one by one, so that rounding cannot depend on the batch
                image = torch.where(hidden, self.mean, completed[row])
                pull = coupling @ (image - self.mean)[self.moving]
                image[unknown] -= torch.cholesky_solve(pull[:, None], factor)[:, 0]
                completed[row] = image
        return completed.view_as(pixels)


def _tame_outliers(pixels: Tensor) -> Tensor:
    """Draws unusual images towards the median, or a few failed segmentations rule the model."""
    median = pixels.median(dim=0).values
    distances = (pixels - median).square().sum(dim=(1, 2, 3), keepdim=True) + 1e-8
    return torch.lerp(median, pixels, (USUAL * distances.median() / distances).clamp(max=1))


def _profile_axes(size: int, moving: Tensor) -> Tensor:
    """Returns orthonormal rows over the moving pixels, smooth across and constant down."""
    knots = torch.eye(PROFILE_KNOTS, dtype=torch.float64, device=moving.device)[None]
    tents = functional.interpolate(knots, size, mode="linear", align_corners=True)[0]
    _, lengths, axes = torch.linalg.svd(tents.repeat(1, size)[:, moving], full_matrices=False)
    return axes[lengths > 0.3]


def enlarge(pixels: Tensor, count: int) -> Tensor:
    """Returns the images, and as many reshaped ones as make at least `count`."""
    if len(pixels) >= count:
        return pixels
    rows = torch.arange(count - len(pixels)) % len(pixels)
    return torch.cat([pixels, reshape_bodies(pixels[rows])])


def reshape_bodies(pixels: Tensor) -> Tensor:
    """Makes smooth random changes of build and posture to images [image, 1, size, size].

    GEIs are scaled to one height and centred, so the top, the bottom and the centre stay put.
    """
    count, device = len(pixels), pixels.device
    identity = torch.eye(2, 3, device=device)[None]
    grid = functional.affine_grid(identity, [1, *pixels.shape[1:]], align_corners=True)
    across, down = torch.randn(2, count, 1, *KNOTS, device=device)
    down[:, :, [0, -1]] *= 0.3
    knots = torch.cat([SWAY * across, STRETCH * down], dim=1)
    moves = functional.interpolate(knots, pixels.shape[2:], mode="bilinear", align_corners=True)
    sideways = moves[:, :1]
    sideways += WIDEN * torch.randn(count, 1, 1, 1, device=device) * grid[..., 0]
    mass = pixels.sum((2, 3), keepdim=True).clamp(min=1e-6)
    sideways -= (sideways * pixels).sum((2, 3), keepdim=True) / mass
    grid = grid + moves.permute(0, 2, 3, 1)
    return functional.grid_sample(pixels, grid, padding_mode="border", align_corners=True)
