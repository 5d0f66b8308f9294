"""Blocks of 3x3 convolution, LeakyReLU and 2x2 max-pooling."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional


class PooledConvolutions(nn.Module):
    """From images [image, channel, height, width] to flat features, channels varying fastest."""

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv2d(a, b, 3, padding=1) for a, b in pairwise(channels))

    def forward(self, pixels: Tensor) -> Tensor:
        for layer in self.layers:
            # LeakyReLU only rises, so pooling first gives the same for a quarter of the work.
            pixels = functional.leaky_relu(functional.max_pool2d(layer(pixels), 2))
        return pixels.permute(0, 2, 3, 1).flatten(1)
