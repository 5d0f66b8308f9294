"""The network half of `best`."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Corrector(nn.Module):
    """Improves a linear estimate. It sees only nearby pixels: a wider view learns the subjects."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.fine = _layer(3, width, kernel=4, stride=2)
        self.coarse = nn.Sequential(
            _layer(width, 2 * width, stride=2),
            _layer(2 * width, 2 * width),
            nn.Conv2d(2 * width, width, 1),
        )
        last = nn.Conv2d(width, 8, 1)
        self.merge = nn.Sequential(_layer(width, width), last, nn.PixelShuffle(2))
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, a=0.1)
        for parameter in last.parameters():
            nn.init.zeros_(parameter)  # training starts from the linear estimate

    def forward(self, estimate: Tensor, mask: Tensor, mean: Tensor) -> Tensor:
        """All are [image, 1, size, size], in [0, 1]. `mean` is the mean training image."""
        size = estimate.shape[-1]
        inputs = torch.cat([2 * estimate - 0.5, mask, 4 * (estimate - mean)], dim=1)
        inputs = functional.pad(inputs, (0, -size % 4) * 2)
        fine = self.fine(inputs.contiguous(memory_format=torch.channels_last))
        coarse = functional.interpolate(self.coarse(fine), scale_factor=2)
        shift, push = self.merge(fine + coarse)[..., :size, :size].float().split(1, dim=1)
        grey = estimate.clamp(0, 1)  # the outline, where most is in doubt, is neither 0 nor 1
        return estimate + mask * (0.1 * shift + push * grey * (1 - grey))


def _layer(before: int, after: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(before, after, kernel, stride, 1), nn.LeakyReLU(0.1, True))
