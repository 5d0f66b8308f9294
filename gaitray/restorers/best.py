"""The strongest restorer: its settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from gaitray.arrays import Images, Weights
from gaitray.keys import key_names
from gaitray.model import Context
from gaitray.occlusion import Occlusion
from gaitray.restorers.base import Restore, StorableRestorer


@key_names("Best", "steps", "size", "max_images", "width", "learning_rate")
@dataclass(frozen=True, kw_only=True)
class Best(StorableRestorer):
    """A Gaussian estimate of the hidden pixels, corrected by a small network."""

    version: ClassVar[int] = 2
    uses_gpu: ClassVar[bool] = True

    steps: int = 500
    size: int = 64  # larger data gets its finer detail from `linear`
    max_images: int = 8192  # of more training images, an evenly spaced sample is used
    width: int = 16
    learning_rate: float = 3e-3

    def __post_init__(self) -> None:
        self.check_ranges(
            steps=(1, 1e8),
            size=(16, 128),  # the covariance has up to size**4 entries
            max_images=(1, 1e6),
            width=(1, 512),
            learning_rate=(1e-8, 1),
        )

    def learn(self, images: Images, occlusions: Sequence[Occlusion], context: Context) -> Weights:
        from gaitray.restorers import best_training

        return best_training.learn(self, images, occlusions, context)

    def load(self, weights: Weights, context: Context) -> Restore:
        from gaitray.restorers import best_training

        return best_training.load(self, weights, context)
