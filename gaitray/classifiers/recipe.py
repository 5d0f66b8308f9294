"""How a network is trained to classify."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from gaitray.arrays import Array
from gaitray.classifiers.base import Classifier, Predictor, are_numbers
from gaitray.keys import key_names
from gaitray.model import Context

if TYPE_CHECKING:
    from torch import Tensor, nn

SETTLING_IMAGES = 256


def one_cycle(optimiser: Any, steps: int) -> Any:
    """Returns a schedule that rises for a quarter of the `steps`, and then falls to nothing."""
    from torch.optim.lr_scheduler import LambdaLR

    rise = 1 + steps // 4
    return LambdaLR(optimiser, lambda n: min((n + 1) / rise, (steps - n) / (steps - rise + 1)))


@key_names("TrainedClassifier", "batch_size", "learning_rate", "weight_decay")
@dataclass(frozen=True, kw_only=True)
class TrainedClassifier(Classifier):
    """Trains with Adam on shuffled batches. `build_*` replace each part.

    The loss is the cross-entropy of classes, or the absolute error of a number.
    """

    version: ClassVar[int] = 2
    uses_gpu: ClassVar[bool] = True
    # Whether every step launches the same kernels, so that a GPU may replay the first.
    replayable: ClassVar[bool] = False

    batch_size: int = 32
    learning_rate: float = 1e-3
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        self.check_ranges(batch_size=(2, 4096), learning_rate=(1e-8, 10), weight_decay=(0, 1))

    def build_optimiser(self, network: nn.Module) -> Any:
        """Returns any `torch.optim` optimiser of `network`, which is already on its device."""
        from gaitray.training.adam import Adam

        return Adam(network.parameters(), self.learning_rate, weight_decay=self.weight_decay)

    def build_schedule(self, optimiser: Any, steps: int) -> Any:
        """Returns None, or a scheduler of `optimiser` to advance after each of the `steps`."""

    def build_loss(self, labels: Array) -> Callable[[Any, Tensor], Tensor]:
        """Returns a function of a batch's output and labels. `labels` has those of all samples.

        If it is a module, it is moved to the device. Anything that learns belongs in the network.
        """
        import torch

        if are_numbers(labels):
            return lambda output, numbers: (output[:, 0].float() - numbers).abs().mean()
        rarity = torch.tensor(1 / np.bincount(labels)).float() if self.balance_classes else None
        return torch.nn.CrossEntropyLoss(rarity)

    def build_sampler(self, labels: Array, rng: np.random.Generator) -> Iterable[Any]:
        """Returns batches of indices into `labels`, drawn by `rng` or torch; again if they end."""
        from gaitray.training.batches import shuffles

        return shuffles(len(labels), self.batch_size)

    def optimise(
        self,
        network: nn.Module,
        draw: Callable[[Tensor], Tensor],
        labels: Array,
        epochs: float,
        context: Context,
        apply: Predictor,
    ) -> None:
        """Trains in place, inside `seeded`. `draw` maps indices into `labels` to a batch."""
        from torch import nn

        from gaitray.training.batches import resident, sampled
        from gaitray.training.device import seeded
        from gaitray.training.inference import settle
        from gaitray.training.learner import Learner
        from gaitray.training.loop import train

        device, steps = context.device, math.ceil(epochs * len(labels) / self.batch_size)
        targets = resident(labels.astype("f4" if are_numbers(labels) else "i8"), device)
        loss, optimiser = self.build_loss(labels), self.build_optimiser(network.train())
        loss = loss.to(device) if isinstance(loss, nn.Module) else loss
        learner = Learner(network, context, optimiser, self.build_schedule(optimiser, steps))

        def step(indices: Tensor) -> Tensor:
            inputs = draw(indices)
            return learner.descend(lambda: loss(learner(inputs), targets[indices]))

        def batches() -> Iterator[Tensor]:
            return sampled(lambda rng: self.build_sampler(labels, rng), device)

        def settled() -> Predictor:
            with seeded(context):
                count = math.ceil(SETTLING_IMAGES / self.batch_size)
                settle(network, map(draw, islice(batches(), count)))
            return apply

        train(step, batches(), steps, context, settled, [learner], self)
        settled()
