"""Classical inpainting, which knows nothing of bodies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gaitray.arrays import Images, Masks
from gaitray.keys import key_names
from gaitray.model import Context
from gaitray.occlusion import Occlusion, hide
from gaitray.restorers.base import Restore, Restorer


@key_names("Inpaint", "radius")
@dataclass(frozen=True, kw_only=True)
class Inpaint(Restorer):
    """Continues the surrounding pixels inwards, by OpenCV's Navier-Stokes method."""

    deterministic: ClassVar[bool] = True
    learns: ClassVar[bool] = False

    radius: int = 3  # pixels, at the data's size

    def __post_init__(self) -> None:
        self.check_ranges(radius=(1, 100))  # OpenCV would clamp it in silence

    def fit(self, images: Images, occlusions: Sequence[Occlusion], context: Context) -> Restore:
        return self._restore

    def _restore(self, occluded: Images, masks: Masks) -> Images:
        restored = hide(occluded, masks)
        for image, mask in zip(restored, masks, strict=True):
            image[:] = cv2.inpaint(image, mask.astype(np.uint8), self.radius, cv2.INPAINT_NS)
        return restored
