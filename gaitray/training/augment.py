"""Small random shifts, scalings and rotations of a whole batch at once."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def jitter(pixels: Tensor, chosen: Tensor, shift: float, zoom: float, rotation: float) -> Tensor:
    """Move each chosen square image by up to these amounts: shares of its size, and degrees.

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
