"""Blocks of 3x3 convolution, LeakyReLU and 2x2 max-pooling.

Both paths pool first: LeakyReLU only rises, so that gives the same for a quarter of the work.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitray.training import winograd

_CACHED_PIXELS = 2**15  # images of this many pixels in all keep their activations in the cache


class PooledConvolutions(nn.Module):
    """From grey images [image, 1, height, width] to flat features, channels varying fastest."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList(
            nn.Conv2d(inputs, outputs, 3, padding=1) for inputs, outputs in pairwise([1, *widths])
        )

    def forward(self, pixels: Tensor) -> Tensor:
        # A GPU has kernels of its own, and bfloat16 is too coarse for Winograd's transforms.
        if pixels.is_cpu and not torch.is_autocast_enabled("cpu"):
            return self._by_matrix_products(pixels)
        for layer in self.layers:
            pixels = functional.leaky_relu(functional.max_pool2d(layer(pixels), 2))
        return pixels.permute(0, 2, 3, 1).flatten(1)

    def _by_matrix_products(self, pixels: Tensor) -> Tensor:
        first, *later = self.layers
        # This layout makes the gradient a product that BLAS does ten times faster.
        taps = first.weight.reshape(-1, 9).T.contiguous()
        kernels = [winograd.transform(layer.weight) for layer in later]
        features = []
        for images in pixels[:, 0].split(max(1, _CACHED_PIXELS // pixels[0].numel())):
            values = functional.leaky_relu_(_convolve_and_pool_grey(images, taps) + first.bias)
            for layer, kernel in zip(later, kernels, strict=True):
                values = winograd.convolve_and_pool(values, kernel)
                values = functional.leaky_relu_(values + layer.bias)
            features.append(values.flatten(1))
        return torch.cat(features)


def _convolve_and_pool_grey(images: Tensor, taps: Tensor) -> Tensor:
    """With one channel a convolution is nine shifted copies of the image, times `taps`."""
    count, height, width = images.shape
    shifted = functional.pad(images, (1, 1, 1, 1)).unfold(1, height, 1).unfold(2, width, 1)
    values = (shifted.permute(1, 2, 0, 3, 4).reshape(9, -1).T @ taps).view(count, height, width, -1)
    return functional.max_pool2d(values.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)
