"""Blocks of 3x3 convolution, LeakyReLU and 2x2 max-pooling.

Both paths pool first: LeakyReLU only rises, so that gives the same for a quarter of the work.
Most of a GEI is blank, and equal patches give equal outputs. So on a processor an image is a table
of distinct pixels with a map of their rows, and each distinct patch is convolved once.
"""

from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitray.training import winograd

_CACHED_PIXELS = 2**16  # images of this many pixels in all keep their activations in the cache
_FEWEST_PIXELS = 96**2  # fewer at a time do not repay the bookkeeping


class PooledConvolutions(nn.Module):
    """Maps grey images [image, 1, height, width] to flat features, channels varying fastest."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList(
            nn.Conv2d(inputs, outputs, 3, padding=1) for inputs, outputs in pairwise([1, *widths])
        )

    def forward(self, pixels: Tensor) -> Tensor:
        # Rounding follows the number of patches, and a prediction must not depend on other images.
        area = pixels[0].numel()
        together = max(1, _CACHED_PIXELS // area) if self.training else 1
        repays = together * area >= _FEWEST_PIXELS
        if repays and winograd.applies_to(pixels) and not pixels.requires_grad:
            return self._by_distinct_patches(pixels[:, 0].split(together))
        for layer in self.layers:
            pixels = functional.leaky_relu(functional.max_pool2d(layer(pixels), 2))
        return pixels.permute(0, 2, 3, 1).flatten(1)

    def _by_distinct_patches(self, parts: Sequence[Tensor]) -> Tensor:
        first, *later = self.layers
        taps, kernels = _window_taps(first.weight), [winograd.transform(c.weight) for c in later]
        features = []
        for part in parts:
            values, rows = _first_block(part, taps)
            table = _activated(values, first.bias)
            for layer, kernel in zip(later, kernels, strict=True):
                values, rows = _later_block(table, rows, kernel)
                table = _activated(values, layer.bias)
            features.append(table.index_select(0, rows.flatten()).view(len(part), -1))
        return torch.cat(features)


def _window_taps(kernels: Tensor) -> Tensor:
    """Returns the matrix [16, 4 x output] from a 4x4 patch to the four outputs pooled into one."""
    shifted = [functional.pad(kernels, (x, 1 - x, y, 1 - y)) for y, x in product((0, 1), repeat=2)]
    return torch.cat(shifted).flatten(1).T.contiguous()


def _first_block(images: Tensor, taps: Tensor) -> tuple[Tensor, Tensor]:
    padded = functional.pad(images, (1, 1, 1, 1))
    patches = padded.unfold(1, 4, 2).unfold(2, 4, 2).flatten(3)
    inked = patches.abs().sum(3) != 0
    distinct = winograd.table_of(patches[inked])  # the blank patch comes first
    windows = (distinct @ taps).view(len(distinct), 2, 2, -1)
    return _pool(windows).flatten(1), 1 + inked * inked.flatten().cumsum(0).view_as(inked)


def _later_block(table: Tensor, rows: Tensor, kernel: Tensor) -> tuple[Tensor, Tensor]:
    patches = winograd.patches_of(rows)
    distinct, which = _distinct(patches.flatten(0, 2))
    tiles = winograd.convolve(table, distinct, kernel)
    values = _pool(tiles.flatten(2)[None]).view(-1, tiles.shape[-1])  # [2 x 2 x patch, output]
    corners = 1 + len(distinct) * torch.arange(4).view(2, 1, 2)
    pooled = which.view(patches.shape[:3])[:, :, None, :, None] + corners
    return values, pooled.flatten(3).flatten(1, 2)[:, : rows.shape[1] // 2, : rows.shape[2] // 2]


def _distinct(patches: Tensor) -> tuple[Tensor, Tensor]:
    """Does what `unique(dim=0, return_inverse=True)` does, much faster."""
    numbers = patches.numpy().astype(">u4", order="C")  # big-endian, so neighbours stay together
    strings = numbers.view(f"V{numbers[0].nbytes}")[:, 0]
    _, first, which = np.unique(strings, return_index=True, return_inverse=True)
    return patches[torch.from_numpy(first)], torch.from_numpy(which)


def _pool(values: Tensor) -> Tensor:
    """Max-pools values [image, height, width, channel]."""
    return functional.max_pool2d(values.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)


def _activated(values: Tensor, bias: Tensor) -> Tensor:
    return winograd.table_of(functional.leaky_relu_(values + bias))
