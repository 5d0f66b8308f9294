"""A small network that trains in seconds."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gaitray.arrays import Array
from gaitray.classifiers.base import are_numbers
from gaitray.classifiers.network import NetworkClassifier
from gaitray.classifiers.recipe import one_cycle
from gaitray.keys import key_names

if TYPE_CHECKING:
    from torch import Tensor, nn

_SIDE = 16  # of the first map, whatever the images' size
_SMOOTHING = 0.1


@key_names("Compact", "width")
@dataclass(frozen=True, kw_only=True)
class Compact(NetworkClassifier):
    """Three convolutions with batch norm on a coarse grid, then a linear layer on its rows."""

    width: int = 16  # channels of the first convolution; each later one doubles them
    epochs: int = 7
    learning_rate: float = 3e-3  # at the peak of its one cycle
    weight_decay: float = 0.05

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ranges(width=(1, 512))

    def build(self, classes: int, size: int) -> nn.Module:
        from torch import nn

        from gaitray.training.pixels import FoldSquares

        patch = max(size // _SIDE, 1)
        network, channels = nn.Sequential(FoldSquares(patch)), patch**2
        for width, stride in (self.width, 1), (2 * self.width, 2), (4 * self.width, 1):
            convolution = nn.Conv2d(channels, width, 3, stride, 1, bias=False)
            network.extend([convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)])
            channels = width
        rows = (size // patch + 1) // 2
        halves = nn.AvgPool2d((1, (rows + 1) // 2), ceil_mode=True)  # of each row: front and back
        return network.extend([halves, nn.Flatten(), nn.Linear(2 * rows * channels, classes)])

    def build_schedule(self, optimiser: Any, steps: int) -> Any:
        return one_cycle(optimiser, steps)

    def build_loss(self, labels: Array) -> Callable[[Any, Tensor], Tensor]:
        from torch import nn

        if are_numbers(labels):
            return super().build_loss(labels)
        return nn.CrossEntropyLoss(label_smoothing=_SMOOTHING)  # the sampler balances the classes

    def build_sampler(self, labels: Array, rng: np.random.Generator) -> Iterable[Any]:
        if are_numbers(labels) or not self.balance_classes:
            return super().build_sampler(labels, rng)
        return self._balanced(labels, rng)

    def _balanced(self, labels: Array, rng: np.random.Generator) -> Array:
        """Returns batches that take the classes in turn, and each class's samples in a shuffle."""
        counts = np.bincount(labels)
        members = np.split(np.argsort(labels, kind="stable"), counts.cumsum()[:-1])
        batches = -(-len(labels) // self.batch_size)
        each = -(-batches * self.batch_size // len(counts))
        turns = np.stack([np.resize(rng.permutation(one), each) for one in members], axis=1)
        order = rng.permuted(turns, axis=1).ravel()
        return order[: batches * self.batch_size].reshape(batches, -1)
