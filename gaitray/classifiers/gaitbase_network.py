"""The network and the loss of `gaitbase`, written from the paper's description."""

from itertools import pairwise
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitray.training.convolutions import accelerate
from gaitray.training.pixels import FoldSquares

if TYPE_CHECKING:
    from gaitray.classifiers.gaitbase import GaitBase

_SCALE = 16  # of the logits, which are cosines
_SMOOTHING = 0.1


class GaitBaseNetwork(nn.Module):
    def __init__(self, settings: "GaitBase", classes: int) -> None:
        super().__init__()
        width, strips, embedding = settings.width, settings.strips, settings.embedding
        patch, self.fold = settings.patch, FoldSquares(settings.patch)
        second, third = settings.strides
        layers = [_convolution(patch**2, width, 3, 1)]
        widths = [width, width, 2 * width, 4 * width, 8 * width]
        for (before, after), stride in zip(pairwise(widths), (1, second, third, 1), strict=True):
            layers += [nn.ReLU(inplace=True), _Block(before, after, stride)]
        self.backbone = accelerate(nn.Sequential(*layers))
        self.embed = _for_each_strip(strips, 8 * width, embedding)
        self.neck = nn.BatchNorm1d(strips * embedding)
        self.classify = _for_each_strip(strips, embedding, classes)

    def forward(self, clips: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Returns logits [n, class], vectors [n, strip, embedding] and logits [n, strip, class]."""
        count, frames, size, _ = clips.shape
        patch, strips = self.fold.patch, len(self.embed)
        columns = size * 44 // 64 // patch  # the field's frames are 64x44
        left = (size - columns * patch) // 2
        pixels = clips.flatten(0, 1)[:, None, :, left : left + columns * patch]
        maps = self.backbone(self.fold(pixels)).permute(0, 2, 3, 1)
        # Pooling is the quickest maximum over frames, and the last ReLU may as well follow it.
        stacked = maps.reshape(count, frames, -1, maps.shape[3]).permute(0, 3, 1, 2)
        peaks = functional.max_pool2d(stacked, (frames, 1)).permute(0, 2, 3, 1)
        places = peaks.reshape(count, strips, -1, maps.shape[3]).relu()
        # Distances need the digits of float32.
        with torch.autocast("cuda" if clips.is_cuda else "cpu", enabled=False):
            pooled = places.float().mean(2) + places.max(2).values
            vectors = torch.einsum("nsc,sce->nse", pooled, self.embed)
            normal = self.neck(vectors.flatten(1)).view_as(vectors)
            weights: Tensor = self.classify
            if weights.shape[2] > 1:  # one output is a number, which a cosine would bound
                normal = _SCALE * functional.normalize(normal, dim=2)
                weights = functional.normalize(weights, dim=1)
            logits = torch.einsum("nse,sek->nsk", normal, weights)
        return logits.mean(1), vectors, logits


class _Block(nn.Module):
    """A residual block, up to its last ReLU."""

    def __init__(self, before: int, after: int, stride: int) -> None:
        super().__init__()
        self.residual = nn.Sequential(
            _convolution(before, after, 3, stride),
            nn.ReLU(inplace=True),
            _convolution(after, after, 3, 1),
        )
        self.skip = nn.Identity() if before == after else _convolution(before, after, 1, stride)

    def forward(self, maps: Tensor) -> Tensor:
        return self.residual(maps).add_(self.skip(maps))


def _convolution(before: int, after: int, kernel: int, stride: int) -> nn.Module:
    layer = nn.Conv2d(before, after, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(after))


def _for_each_strip(strips: int, before: int, after: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(strips, before, after) / before**0.5)


def strip_loss(vectors: Tensor, logits: Tensor, labels: Tensor, margin: float) -> Tensor:
    """Adds each strip's cross-entropy to its mean loss over the triplets that have one."""
    each = labels[:, None].expand(-1, logits.shape[1]).flatten()
    entropy = functional.cross_entropy(logits.flatten(0, 1), each, label_smoothing=_SMOOTHING)
    points = vectors.transpose(0, 1)
    squares = points.square().sum(2, keepdim=True)
    distances = (squares + squares.mT - 2 * points @ points.mT).clamp(min=1e-6).sqrt()
    same = labels[:, None] == labels
    positives = same & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    excess = distances[..., None] - distances[:, :, None] + margin  # [strip, anchor, +, -]
    losses = (excess.relu() * (positives[..., None] & ~same[:, None])).flatten(1)
    return entropy + (losses.sum(1) / losses.count_nonzero(1).clamp(min=1)).mean()
