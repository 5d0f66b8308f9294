"""Quicker ways to train a network's wide 3x3 convolutions on a processor."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from gaitray.training import winograd

_FEWEST_CHANNELS, _SMALLEST_SIDE, _FEWEST_TILES = 64, 7, 32  # below these, Winograd gains nothing
_MOSTLY_PADDING = 4  # on a map up to this wide, a third or more of the usual products are with zero
_CACHED_TILES = 256


def accelerate(network: nn.Module) -> nn.Module:
    """Gives `network`'s wide convolutions a subclass that computes the same up to rounding."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and min(layer.weight.shape[:2]) >= _FEWEST_CHANNELS:
            shape = layer.kernel_size, layer.padding, layer.dilation, layer.groups
            if shape == ((3, 3), (1, 1), (1, 1), 1) and layer.padding_mode == "zeros":
                layer.__class__ = _Convolution
    return network


class _Convolution(nn.Conv2d):
    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and values.ndim == 4 and winograd.applies_to(values)):
            return super().forward(values)
        pixels, sides = values.permute(0, 2, 3, 1), values.shape[2:]
        tiles = len(values) * _tiles(pixels)
        if max(sides) <= _MOSTLY_PADDING:
            outputs = _ByTaps.apply(pixels, self.weight, self.stride)
        elif self.stride == (1, 1) and min(sides) >= _SMALLEST_SIDE and tiles >= _FEWEST_TILES:
            outputs = _ByTiles.apply(pixels, winograd.transform(self.weight))
        else:
            return super().forward(values)
        return (outputs if self.bias is None else outputs + self.bias).permute(0, 3, 1, 2)


class _ByTaps(torch.autograd.Function):
    """Convolves pixels [image, height, width, channel] by one product for each of the nine taps."""

    @staticmethod
    def forward(ctx: Any, pixels: Tensor, weight: Tensor, stride: tuple[int, int]) -> Tensor:
        sides = [
            math.ceil(side / step) for side, step in zip(pixels.shape[1:], stride, strict=False)
        ]
        outputs = pixels.new_zeros(len(pixels), *sides, len(weight))
        ctx.save_for_backward(pixels, weight)
        ctx.taps = list(_taps(pixels.shape[1:3], stride))
        for tap, read, written in ctx.taps:
            outputs[written] += pixels[read].contiguous() @ weight[tap].T
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        pixels, weight = ctx.saved_tensors
        of_pixels, of_weight = torch.zeros_like(pixels), torch.empty_like(weight)
        for tap, read, written in ctx.taps:
            own = gradient[written].contiguous()
            of_pixels[read] += own @ weight[tap]
            torch.mm(own.flatten(0, 2).T, pixels[read].flatten(0, 2), out=of_weight[tap])
        return of_pixels, of_weight, None


def _taps(sides: Any, stride: tuple[int, int]) -> Iterator[tuple[Any, Any, Any]]:
    """Yields, as indices, each tap of a kernel, the pixels that it meets, and their outputs."""

    def along(side: int, step: int) -> Iterator[tuple[int, slice, slice]]:
        for tap in range(3):
            first, end = int(tap == 0), min((side - tap) // step + 1, math.ceil(side / step))
            start = first * step + tap - 1
            yield tap, slice(start, start + (end - first) * step, step), slice(first, end)

    for down, across in product(*map(along, sides, stride)):
        tap, read, written = zip(down, across, strict=True)
        yield (..., *tap), (slice(None), *read), (slice(None), *written)


class _ByTiles(torch.autograd.Function):
    """Convolves pixels [image, height, width, channel] by Winograd's method, a few images at once.

    The backward pass transforms the patches again, which would take twice the pixels' memory.
    """

    @staticmethod
    def forward(ctx: Any, pixels: Tensor, kernels: Tensor) -> Tensor:
        ctx.save_for_backward(pixels, kernels)
        outputs = pixels.new_empty(*pixels.shape[:3], kernels.shape[2])
        for part, own in _in_parts(pixels, outputs):
            own.copy_(winograd.to_pixels(winograd.patch_spectra(part) @ kernels, own.shape))
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        pixels, kernels = ctx.saved_tensors
        of_pixels, of_kernels = torch.empty_like(pixels), torch.zeros_like(kernels)
        for part, own, result in _in_parts(pixels, gradient, of_pixels):
            of_products = winograd.to_pixels_backward(own)
            of_kernels.mT.baddbmm_(of_products.mT, winograd.patch_spectra(part))
            result.copy_(winograd.patch_spectra_backward(of_products @ kernels.mT, part.shape))
        return of_pixels, of_kernels


def _tiles(pixels: Tensor) -> int:
    return math.prod(math.ceil(side / winograd.TILE) for side in pixels.shape[1:3])


def _in_parts(*tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    together = max(1, _CACHED_TILES // _tiles(tensors[0]))
    return zip(*(tensor.split(together) for tensor in tensors), strict=True)
