"""3x3 convolution on a processor by Winograd's minimal filtering, F(4x4, 3x3).

Each 6x6 patch and each kernel is taken to a basis in which convolving them is 36 products, where
the direct sum takes 144 (Lavin and Gray, 2016). Every step is linear, so the backward pass saves
as much. Pixels are the rows of a float32 table [row, channel], whose row 0 is the zero padding.
"""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

TILE, PATCH = 4, 6
_POINTS = np.array([0, 2 / 3, -2 / 3, 3 / 2, -3 / 2])  # these round less than the usual 1 and 2


def _evaluation(terms: int) -> np.ndarray:
    """Returns the matrix that evaluates a polynomial at the points, and at infinity."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


def _both_axes(matrix: np.ndarray) -> Tensor:
    return torch.tensor(np.kron(matrix, matrix), dtype=torch.float32)


_FROM_KERNEL = _both_axes(_evaluation(3))
_FROM_PATCH = _both_axes(np.linalg.inv(_evaluation(PATCH)).T)
_TO_TILE = _both_axes(_evaluation(TILE).T)


def applies_to(values: Tensor) -> bool:
    """Whether these are float32 on a processor: GPUs have their own way, and bfloat16 is coarse."""
    return values.is_cpu and values.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")


def transform(kernels: Tensor) -> Tensor:
    """Transforms kernels [output, input, 3, 3] to [36, input, output]."""
    outputs, inputs = kernels.shape[:2]
    return (_FROM_KERNEL @ kernels.permute(2, 3, 0, 1).reshape(9, -1)).view(-1, outputs, inputs).mT


def table_of(values: Tensor) -> Tensor:
    return functional.pad(values, (0, 0, 1, 0))


def patches_of(rows: Tensor) -> Tensor:
    """Groups pixels' rows [image, height, width] by patch: [image, down, across, 36]."""
    height, width = rows.shape[1:]
    padded = functional.pad(rows, (1, 1 + -width % TILE, 1, 1 + -height % TILE))
    return padded.unfold(1, PATCH, TILE).unfold(2, PATCH, TILE).flatten(3)


def convolve(table: Tensor, patches: Tensor, transformed: Tensor) -> Tensor:
    """Convolves patches [patch, 36] into their tiles [4, 4, patch, output]."""
    products = torch.bmm(_spectra(table, patches), transformed)
    return _mixed(_TO_TILE, products).unflatten(0, (TILE, TILE))


def patch_spectra(pixels: Tensor) -> Tensor:
    """Transforms the patches of pixels [image, height, width, channel] to [36, patch, channel]."""
    return _spectra(table_of(pixels.flatten(0, 2)), _all_patches(pixels.shape[:3]))


def patch_spectra_backward(gradient: Tensor, shape: torch.Size) -> Tensor:
    """Returns the gradient of `patch_spectra`'s pixels, which have this `shape`."""
    table = gradient.new_zeros(1 + shape[:3].numel(), shape[3])
    rows = _all_patches(shape[:3]).T.flatten()
    return table.index_add_(0, rows, _mixed(_FROM_PATCH.T, gradient).flatten(0, 1))[1:].view(shape)


def to_pixels(products: Tensor, shape: torch.Size) -> Tensor:
    """Transforms products [36, patch, output] to pixels [image, height, width, output]."""
    count, height, width, outputs = shape
    tiles = _mixed(_TO_TILE, products).view(TILE, TILE, count, -1, -(-width // TILE), outputs)
    return tiles.permute(2, 3, 0, 4, 1, 5).flatten(3, 4).flatten(1, 2)[:, :height, :width]


def to_pixels_backward(gradient: Tensor) -> Tensor:
    """Returns the gradient of `to_pixels`' products."""
    _, height, width, outputs = gradient.shape
    if height % TILE or width % TILE:
        gradient = functional.pad(gradient, (0, 0, 0, -width % TILE, 0, -height % TILE))
    tiles = gradient.unflatten(2, (-1, TILE)).unflatten(1, (-1, TILE)).permute(2, 4, 0, 1, 3, 5)
    return _mixed(_TO_TILE.T, tiles.reshape(TILE**2, -1, outputs))


@lru_cache(32)
def _all_patches(shape: torch.Size) -> Tensor:
    patches = patches_of(torch.arange(1, 1 + shape.numel()).view(shape))
    return patches.flatten(0, 2).T.contiguous().T


def _spectra(table: Tensor, patches: Tensor) -> Tensor:
    values = table.index_select(0, patches.T.flatten())
    return _mixed(_FROM_PATCH, values.view(PATCH**2, len(patches), -1))


def _mixed(matrix: Tensor, values: Tensor) -> Tensor:
    """Applies the matrix along the first axis of values [term, patch, channel]."""
    return (matrix @ values.flatten(1)).view(-1, *values.shape[1:])
