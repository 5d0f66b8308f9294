"""How a network is trained to classify."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gaitray.arrays import Array
from gaitray.classifiers.base import Classifier, Predictor
from gaitray.classifiers.ranges import check_ranges
from gaitray.model import Context

if TYPE_CHECKING:
    from torch import Tensor, nn


@dataclass(frozen=True, kw_only=True)
class TrainedClassifier(Classifier):
    """Adam on the cross-entropy of shuffled batches."""

    uses_gpu: ClassVar[bool] = True

    batch_size: int = 32
    learning_rate: float = 1e-3
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        check_ranges(self, batch_size=(2, 4096), learning_rate=(1e-8, 10), weight_decay=(0, 1))

    def optimise(
        self,
        network: nn.Module,
        draw: Callable[[Tensor], Tensor],
        labels: Array,
        epochs: int,
        context: Context,
        apply: Predictor,
    ) -> None:
        """Train in place, inside `seeded`. `draw` maps indices into `labels` to a batch."""
        from torch.nn import functional

        from gaitray.training.batches import resident, shuffled_batches
        from gaitray.training.device import autocast
        from gaitray.training.loop import adam, descend, train

        device = context.device
        targets = resident(labels, device).long()
        rarity = resident(1 / np.bincount(labels), device).float() if self.balance_classes else None
        batches = shuffled_batches(len(labels), self.batch_size, device)
        optimiser = adam(network.parameters(), self.learning_rate, weight_decay=self.weight_decay)

        def step() -> Tensor:
            indices = next(batches)
            batch = draw(indices)
            with autocast(device):
                scores = network(batch)
            loss = functional.cross_entropy(scores.float(), targets[indices], weight=rarity)
            descend(optimiser, loss)
            return loss

        network.train()
        train(step, math.ceil(epochs * len(labels) / self.batch_size), context, apply)
