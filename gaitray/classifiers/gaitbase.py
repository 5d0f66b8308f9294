"""GaitBase (Fan et al., CVPR 2023): its settings and its recipe."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from gaitray.arrays import Array
from gaitray.classifiers.base import are_numbers
from gaitray.classifiers.recipe import one_cycle
from gaitray.classifiers.sequence import SequenceClassifier
from gaitray.keys import key_names

if TYPE_CHECKING:
    from torch import Tensor, nn


@key_names("GaitBase", "width", "patch", "strips", "embedding", "walks", "margin", "optimiser")
@dataclass(frozen=True, kw_only=True)
class GaitBase(SequenceClassifier):
    """A residual network on each frame, the maximum over frames, and a vector for each strip.

    The defaults are a small one, for a processor. Comments give the published values.
    """

    ordered: ClassVar[bool] = False

    size: int = 64
    width: int = 8  # 64: channels of the stem and the first block; each later block doubles them
    patch: int = 4  # 1: squares of this side are folded into channels first
    strips: int = 16
    embedding: int = 64  # 256: the length of each strip's vector
    steps: int = 750  # 60,000
    frames: int = 8  # 30
    batch_size: int = 24  # 128
    walks: int = 3  # 16: of each person, or class, in a batch
    margin: float = 0.2
    optimiser: Literal["adamw", "sgd"] = "adamw"  # sgd
    learning_rate: float = 3e-3  # 0.1
    weight_decay: float = 5e-4

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ranges(
            width=(1, 256),
            patch=(1, 8),
            strips=(1, 64),
            embedding=(1, 4096),
            walks=(1, self.batch_size // 2),
            margin=(0, 100),
        )
        if self.size % (least := self.patch * self.strips):
            raise ValueError(f"size must be a multiple of patch x strips, which is {least}")

    @property
    def strides(self) -> tuple[int, int]:
        """Of the second and third blocks. Each halves the map, if that leaves whole strips."""
        rows = self.size // (self.patch * self.strips)
        return 1 + (rows % 2 == 0), 1 + (rows % 4 == 0)

    def build(self, classes: int, size: int) -> nn.Module:
        from gaitray.classifiers.gaitbase_network import GaitBaseNetwork

        return GaitBaseNetwork(self, classes)

    def build_optimiser(self, network: nn.Module) -> Any:
        import torch

        if self.optimiser == "adamw":
            return super().build_optimiser(network)
        rate, decay = self.learning_rate, self.weight_decay
        return torch.optim.SGD(network.parameters(), rate, momentum=0.9, weight_decay=decay)

    def build_schedule(self, optimiser: Any, steps: int) -> Any:
        from torch.optim import lr_scheduler

        if self.optimiser == "sgd":  # as published: at 20,000, 40,000 and 50,000 of 60,000
            return lr_scheduler.MultiStepLR(optimiser, [steps * n // 6 for n in (2, 4, 5)], 0.1)
        return one_cycle(optimiser, steps)

    def build_loss(self, labels: Array) -> Callable[[Any, Tensor], Tensor]:
        from gaitray.classifiers.gaitbase_network import strip_loss

        if are_numbers(labels):  # numbers have no triplets
            return super().build_loss(labels)
        return lambda output, truth: strip_loss(output[1], output[2], truth, self.margin)

    def build_sampler(self, labels: Array, rng: np.random.Generator) -> Iterable[Any]:
        if are_numbers(labels):
            return super().build_sampler(labels, rng)
        return self._groups(labels, rng)

    def _groups(self, labels: Array, rng: np.random.Generator) -> Iterator[Array]:
        """Yields batches in which each class comes with several walks, as triplets need."""
        members = np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])
        groups = -(-self.batch_size // self.walks)
        while True:
            if self.balance_classes:
                classes = np.resize(rng.permutation(len(members)), groups)
            else:
                classes = rng.choice(labels, groups)
            batch = [np.resize(rng.permutation(members[one]), self.walks) for one in classes]
            yield np.concatenate(batch)[: self.batch_size]
