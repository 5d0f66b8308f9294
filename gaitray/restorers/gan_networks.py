"""The generator and the discriminator of `gan`."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class Generator(nn.Module):
    """A U-Net from images in [-1, 1] to images in [-1, 1]."""

    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        widths = [width, width, 2 * width, 2 * width]  # at 1/2, 1/4, 1/8 and 1/16 of the size
        self.down = nn.ModuleList(
            _activated(nn.Conv2d(before, after, kernel, 2, (kernel - 1) // 2, bias=False))
            for before, after in pairwise([1, *widths])
        )
        self.middle = nn.Sequential(
            nn.ZeroPad2d(((kernel - 1) // 2, kernel // 2) * 2),
            _activated(nn.Conv2d(widths[-1], widths[-1], kernel, bias=False)),
        )
        self.up = nn.ModuleList(
            _activated(_doubling(2 * before, after, kernel))
            for before, after in pairwise(widths[::-1])
        )
        self.last = _doubling(2 * width, 1, kernel)
        self.apply(_initialise)
        # A GEI is mostly black. Starting from grey, a short run is spent on the background.
        self.last.bias = nn.Parameter(torch.tensor([-1.5]))

    def forward(self, pixels: Tensor) -> Tensor:
        skips = []
        for layer in self.down:
            pixels = layer(pixels)
            skips.append(pixels)
        pixels = self.middle(pixels)
        for layer in self.up:
            pixels = layer(torch.cat([pixels, skips.pop()], dim=1))
        return _to_grey(self.last, pixels, skips.pop()).tanh()


def _to_grey(layer: Any, *parts: Tensor) -> Tensor:
    """The layer on the joined parts. Convolution kernels are slow with one output channel."""
    height, width = parts[0].shape[2:]
    taps = layer.weight.flatten(1).chunk(len(parts))
    patches: Any = sum(part.flatten(2).mT @ own for part, own in zip(parts, taps, strict=True))
    shape = {"kernel_size": layer.kernel_size, "padding": layer.padding, "stride": layer.stride}
    return functional.fold(patches.mT.float(), (2 * height, 2 * width), **shape) + layer.bias


def discriminator(width: int, size: int) -> nn.Module:
    """From images to the logit that each is real."""
    widths = [1, width // 2 or 1, width, 2 * width]
    layers: list[nn.Module] = []
    for before, after in pairwise(widths):
        layers += [
            nn.Conv2d(before, after, 3, 2, 1, bias=False),
            nn.BatchNorm2d(after),
            nn.LeakyReLU(0.2, inplace=True),
        ]
    features = widths[-1] * (size // 8) ** 2
    network = nn.Sequential(*layers, nn.Dropout(0.3), nn.Flatten(), nn.Linear(features, 1))
    return network.apply(_initialise)


def _activated(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Module:
    return nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels), nn.ReLU(inplace=True))


def _doubling(before: int, after: int, kernel: int) -> nn.ConvTranspose2d:
    return nn.ConvTranspose2d(before, after, kernel, 2, (kernel - 1) // 2, kernel % 2, bias=False)


def _initialise(module: nn.Module) -> None:
    if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
        nn.init.normal_(module.weight, std=0.02)
