"""The trivial restorer that every other must beat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gaitray.arrays import Images
from gaitray.keys import key_names
from gaitray.model import Context
from gaitray.occlusion import Occlusion
from gaitray.restorers.base import Restore, Restorer


@key_names("Mean")
@dataclass(frozen=True, kw_only=True)
class Mean(Restorer):
    """Fills the hidden pixels from the mean training image."""

    deterministic: ClassVar[bool] = True

    def fit(self, images: Images, occlusions: Sequence[Occlusion], context: Context) -> Restore:
        mean = images.mean(axis=0).round().astype(np.uint8)
        return lambda occluded, masks: np.where(masks, mean, occluded)
