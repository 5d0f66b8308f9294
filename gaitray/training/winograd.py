"""A 3x3 convolution and 2x2 max-pooling by Winograd's minimal filtering, F(4x4, 3x3).

Each 6x6 patch and each kernel is taken to a basis in which convolving them is 36 products, where
the direct sum takes 144 (Lavin and Gray, 2016). Every step is linear, so the backward pass saves
as much. Arrays here are [image, height, width, channel], in float32.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

TILE, PATCH = 4, 6
_POINTS = np.array([0, 2 / 3, -2 / 3, 3 / 2, -3 / 2])  # these round less than the usual 1 and 2


def _evaluation(terms: int) -> np.ndarray:
    """From a polynomial's coefficients to its values at the points, and at infinity."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


def _both_axes(matrix: np.ndarray) -> Tensor:
    return torch.tensor(np.kron(matrix, matrix), dtype=torch.float32)


_FROM_KERNEL = _both_axes(_evaluation(3))
_FROM_PATCH = _both_axes(np.linalg.inv(_evaluation(PATCH)).T)
_TO_TILE = _both_axes(_evaluation(TILE).T)


def transform(kernels: Tensor) -> Tensor:
    """Kernels [output, input, 3, 3] as [36, input, output]."""
    outputs, inputs = kernels.shape[:2]
    return (_FROM_KERNEL @ kernels.permute(2, 3, 1, 0).reshape(9, -1)).view(-1, inputs, outputs)


def convolve_and_pool(values: Tensor, transformed: Tensor) -> Tensor:
    count, height, width, channels = values.shape
    patches = _Patches.apply(values)
    spectra = (_FROM_PATCH @ patches.view(PATCH**2, -1)).view(PATCH**2, -1, channels)
    tiles = _TO_TILE @ torch.bmm(spectra, transformed).view(PATCH**2, -1)
    # All tiles are pooled as the channels of one 4x4 image.
    pooled = functional.max_pool2d(tiles.view(1, TILE, TILE, -1).permute(0, 3, 1, 2), 2)
    rows, columns = patches.shape[3:5]
    pooled = pooled.permute(0, 2, 3, 1).view(2, 2, count, rows, columns, -1)
    joined = pooled.permute(2, 3, 0, 4, 1, 5).reshape(count, 2 * rows, 2 * columns, -1)
    return joined[:, : height // 2, : width // 2]


def _windows(padded: Tensor) -> Tensor:
    """A view of the overlapping patches: [6, 6, image, row, column, channel]."""
    return padded.unfold(1, PATCH, TILE).unfold(2, PATCH, TILE).permute(4, 5, 0, 1, 2, 3)


class _Patches(torch.autograd.Function):
    """Padding and `unfold`, whose own backward pass is slower than all the rest."""

    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        ctx.height, ctx.width = values.shape[1:3]
        padded = functional.pad(values, (0, 0, 1, 1 + -ctx.width % TILE, 1, 1 + -ctx.height % TILE))
        ctx.padded_shape = padded.shape
        return _windows(padded).contiguous()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        padded = gradient.new_zeros(ctx.padded_shape)
        windows = _windows(padded)
        parts = slice(TILE), slice(TILE, PATCH)  # within one part, no patches overlap
        for rows in parts:
            for columns in parts:
                windows[rows, columns].add_(gradient[rows, columns])
        return padded[:, 1 : 1 + ctx.height, 1 : 1 + ctx.width]
