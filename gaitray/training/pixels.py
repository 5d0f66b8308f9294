"""Batches of images as networks see them: converted, resized, normalised and augmented."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


def to_pixels(images: Tensor, size: int | None = None) -> Tensor:
    """Turns bytes [image, height, width] into floats [image, 1, size, size] in [0, 1]."""
    pixels, sides = images[:, None] / 255, images.shape[1:]
    if size is None or sides == (size, size):
        return pixels
    return functional.interpolate(pixels, size, mode="bilinear", antialias=size < max(sides))


def to_images(pixels: Tensor) -> Tensor:
    """Undoes `to_pixels`, clipping to the range of a byte."""
    return (pixels[:, 0].float() * 255).round().clamp(0, 255).to(torch.uint8)


def jitter(pixels: Tensor, chosen: Tensor, shift: float, zoom: float, rotation: float) -> Tensor:
    """Moves each chosen square image by up to these amounts: shares of its size, and degrees.

    There are no flips, which would swap left and right.
    """
    turn, scale, right, down = torch.rand(4, len(pixels), device=pixels.device) * 2 - 1
    angle, scale = turn * math.radians(rotation), 1 + scale * zoom
    cos, sin = angle.cos() / scale, angle.sin() / scale
    # Sampling grids run from -1 to 1, so the image is 2 wide.
    maps = torch.stack([cos, -sin, 2 * shift * right, sin, cos, 2 * shift * down], dim=1)
    grid = functional.affine_grid(maps.view(-1, 2, 3), list(pixels.shape), align_corners=False)
    moved = functional.grid_sample(pixels, grid, align_corners=False)
    return torch.where(chosen[:, None, None, None], moved, pixels)


class FoldSquares(nn.Module):
    """Folds each `patch` x `patch` square of grey images into channels, which vary fastest."""

    def __init__(self, patch: int) -> None:
        super().__init__()
        self.patch = patch

    def forward(self, pixels: Tensor) -> Tensor:
        squares = pixels[:, 0].unfold(1, self.patch, self.patch).unfold(2, self.patch, self.patch)
        return squares.flatten(3).permute(0, 3, 1, 2)


class Normalise(nn.Module):
    """Makes one standardised copy of the grey channel for each channel of a timm `config`."""

    def __init__(self, config: dict, channels: int | None = None) -> None:
        super().__init__()
        both = torch.tensor([config["mean"], config["std"]])[:, :channels, None, None]
        self.mean, self.deviation = (nn.Buffer(each, persistent=False) for each in both)

    def forward(self, pixels: Tensor) -> Tensor:
        return ((pixels - self.mean) / self.deviation).contiguous(memory_format=torch.channels_last)
