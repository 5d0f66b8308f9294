"""New bodies from old ones."""

import torch
from torch import Tensor
from torch.nn import functional

# Standard deviations, as shares of half the image.
WIDEN, SWAY, STRETCH = 0.06, 0.013, 0.037
KNOTS = (5, 3)


def enlarge(pixels: Tensor, count: int) -> Tensor:
    """The images, followed by as many reshaped ones as make at least `count`."""
    if len(pixels) >= count:
        return pixels
    rows = torch.arange(count - len(pixels)) % len(pixels)
    return torch.cat([pixels, reshape_bodies(pixels[rows])])


def reshape_bodies(pixels: Tensor) -> Tensor:
    """Smooth random changes of build and posture to images [image, 1, size, size].

    GEIs are scaled to one height and centred, so the top, the bottom and the centre stay put.
    """
    count, device = len(pixels), pixels.device
    identity = torch.eye(2, 3, device=device)[None]
    grid = functional.affine_grid(identity, [1, *pixels.shape[1:]], align_corners=True)
    across, down = torch.randn(2, count, 1, *KNOTS, device=device)
    down[:, :, [0, -1]] *= 0.3
    knots = torch.cat([SWAY * across, STRETCH * down], dim=1)
    moves = functional.interpolate(knots, pixels.shape[2:], mode="bilinear", align_corners=True)
    sideways = moves[:, :1]
    sideways += WIDEN * torch.randn(count, 1, 1, 1, device=device) * grid[..., 0]
    mass = pixels.sum((2, 3), keepdim=True).clamp(min=1e-6)
    sideways -= (sideways * pixels).sum((2, 3), keepdim=True) / mass
    grid = grid + moves.permute(0, 2, 3, 1)
    return functional.grid_sample(pixels, grid, padding_mode="border", align_corners=True)
