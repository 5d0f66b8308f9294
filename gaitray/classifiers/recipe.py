"""How a network is trained to classify."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gaitray.arrays import Array
from gaitray.classifiers.base import Classifier, Predictor
from gaitray.model import Context

if TYPE_CHECKING:
    from torch import Tensor, nn

SETTLING_IMAGES = 256


@dataclass(frozen=True, kw_only=True)
class TrainedClassifier(Classifier):
    """Adam on the cross-entropy of shuffled batches."""

    version: ClassVar[int] = 2
    uses_gpu: ClassVar[bool] = True
    # Whether every step launches the same kernels, so that a GPU may replay the first.
    replayable: ClassVar[bool] = False

    batch_size: int = 32
    learning_rate: float = 1e-3
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        self.check_ranges(batch_size=(2, 4096), learning_rate=(1e-8, 10), weight_decay=(0, 1))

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

        from gaitray.training.adam import Adam
        from gaitray.training.batch_norm import settle
        from gaitray.training.batches import resident, shuffled_batches
        from gaitray.training.device import seeded
        from gaitray.training.loop import train
        from gaitray.training.precision import Forward

        device = context.device
        targets = resident(labels, device).long()
        rarity = resident(1 / np.bincount(labels), device).float() if self.balance_classes else None
        batches = shuffled_batches(len(labels), self.batch_size, device)
        optimiser = Adam(network, self.learning_rate, weight_decay=self.weight_decay)
        forward = Forward(network.train(), context)

        def step(indices: Tensor) -> Tensor:
            loss = functional.cross_entropy(forward(draw(indices)), targets[indices], weight=rarity)
            optimiser.descend(loss)
            return loss.detach()

        def finish() -> None:
            with seeded(context):
                sample = shuffled_batches(len(labels), self.batch_size, device)
                count = math.ceil(SETTLING_IMAGES / self.batch_size)
                settle(network, map(draw, islice(sample, count)))

        def midway(inputs: Array) -> Array:
            finish()
            return apply(inputs)

        steps = math.ceil(epochs * len(labels) / self.batch_size)
        train(step, batches, steps, context, midway, optimiser.state() if self.replayable else ())
        finish()
