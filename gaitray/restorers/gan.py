"""The occlusion paper's restorer: its settings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from gaitray.arrays import Images, Weights
from gaitray.keys import key_names
from gaitray.model import Context
from gaitray.occlusion import Occlusion
from gaitray.restorers.base import Restore, StorableRestorer

DEFAULT_STEPS = 1200


@key_names(
    "Gan", "steps", "epochs", "l1_weight", "kernel", "size", "width", "batch_size", "learning_rate"
)
@dataclass(frozen=True, kw_only=True)
class Gan(StorableRestorer):
    """A U-Net, trained against a discriminator, that redraws the whole image."""

    version: ClassVar[int] = 2
    uses_mask: ClassVar[bool] = False
    uses_gpu: ClassVar[bool] = True
    replayable: ClassVar[bool] = True  # as a CUDA graph

    steps: int | None = None  # 1,200 unless this or `epochs` is set
    epochs: int | None = None  # passes over every pair of a training image and an occlusion
    l1_weight: float = 100.0  # the adversarial loss has weight 1
    kernel: int | None = None  # by default the paper's, which depends on the occlusions
    size: int = 64
    width: int = 32
    batch_size: int = 16
    learning_rate: float = 2e-4

    def __post_init__(self) -> None:
        self.check_ranges(
            steps=(1, 1e8),
            epochs=(1, 100_000),
            l1_weight=(0, 1e6),
            kernel=(2, 9),
            size=(16, 512),
            width=(1, 512),
            batch_size=(2, 4096),
            learning_rate=(1e-8, 1),
        )
        if self.steps is not None and self.epochs is not None:
            raise ValueError("set steps or epochs, not both")
        if self.size % 16:
            raise ValueError("size must be a multiple of 16")

    def kernel_for(self, occlusions: Sequence[Occlusion]) -> int:
        if self.kernel is not None:
            return self.kernel
        if len(occlusions) > 1:
            return 4
        return 3 if occlusions[0].family == "component" else 5

    def steps_for(self, pairs: int) -> int:
        if self.epochs is None:
            return self.steps or DEFAULT_STEPS
        return math.ceil(self.epochs * pairs / self.batch_size)

    def learn(self, images: Images, occlusions: Sequence[Occlusion], context: Context) -> Weights:
        from gaitray.restorers import gan_training

        return gan_training.learn(self, images, occlusions, context)

    def load(self, weights: Weights, context: Context) -> Restore:
        from gaitray.restorers import gan_training

        return gan_training.load(self, weights, context)
