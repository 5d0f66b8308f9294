"""Quicker ways to train a network's wide 3x3 convolutions on a processor."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitray.training import winograd

_FEWEST_CHANNELS, _SMALLEST_SIDE, _FEWEST_TILES = 64, 7, 32  # below these, Winograd gains nothing
_CACHED_TILES = 512


def accelerate(network: nn.Module) -> nn.Module:
    """Gives `network`'s wide convolutions a subclass that computes the same up to rounding."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and min(layer.weight.shape[:2]) >= _FEWEST_CHANNELS:
            shape = layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.groups
            if shape == ((3, 3), (1, 1), (1, 1), (1, 1), 1) and layer.padding_mode == "zeros":
                layer.__class__ = _Convolution
    return network


class _Convolution(nn.Conv2d):
    def forward(self, values: Tensor) -> Tensor:
        if self.training and values.ndim == 4 and winograd.applies_to(values):
            count, _, *sides = values.shape
            tiles = math.prod(math.ceil(side / winograd.TILE) for side in sides)
            if max(sides) < 3:
                return self._by_one_product(values)
            if min(sides) >= _SMALLEST_SIDE and count * tiles >= _FEWEST_TILES:
                return self._by_tiles(values, together=max(1, _CACHED_TILES // tiles))
        return super().forward(values)

    def _by_one_product(self, values: Tensor) -> Tensor:
        """Convolves a map smaller than the kernel, where the usual way mostly copies weights."""
        windows = functional.pad(values, (1, 1, 1, 1)).unfold(2, 3, 1).unfold(3, 3, 1)
        rows, kernels = windows.permute(0, 2, 3, 4, 5, 1), self.weight.permute(0, 2, 3, 1)
        return functional.linear(rows.flatten(3), kernels.flatten(1), self.bias).permute(0, 3, 1, 2)

    def _by_tiles(self, values: Tensor, together: int) -> Tensor:
        height, width = values.shape[2:]
        kernels, outputs = winograd.transform(self.weight), []
        for part in values.permute(0, 2, 3, 1).split(together):
            table = winograd.table_of(part.flatten(0, 2))
            patches = winograd.patches_of(torch.arange(1, len(table)).view(part.shape[:3]))
            tiles = winograd.convolve(table, patches.flatten(0, 2), kernels)
            tiles = tiles.unflatten(2, patches.shape[:3]).permute(2, 3, 0, 4, 1, 5)
            outputs.append(tiles.flatten(3, 4).flatten(1, 2)[:, :height, :width])
        joined = torch.cat(outputs)
        return (joined if self.bias is None else joined + self.bias).permute(0, 3, 1, 2)
