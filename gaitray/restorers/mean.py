"""The trivial restorer that every other must beat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gaitray.arrays import Images, Weights
from gaitray.keys import key_names
from gaitray.model import Context
from gaitray.occlusion import Occlusion
from gaitray.restorers.base import Restore, StorableRestorer


@key_names("Mean")
@dataclass(frozen=True, kw_only=True)
class Mean(StorableRestorer):
    """Fills the hidden pixels from the mean training image."""

    deterministic: ClassVar[bool] = True

    def learn(self, images: Images, occlusions: Sequence[Occlusion], context: Context) -> Weights:
        return {"mean": images.mean(axis=0).round().astype(np.uint8)}

    def load(self, weights: Weights, context: Context) -> Restore:
        return lambda occluded, masks: np.where(masks, weights["mean"], occluded)
