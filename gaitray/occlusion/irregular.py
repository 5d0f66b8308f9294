"""Random blobs, as foliage or a failed segmentation leaves."""

from dataclasses import dataclass

import cv2
import numpy as np

from gaitray.arrays import Images, Masks
from gaitray.keys import key_names
from gaitray.occlusion.base import Occlusion, require_share
from gaitray.occlusion.geometry import box

_GRAIN = 7  # blobs are about this many times smaller than the image


@key_names("Irregular", "area")
@dataclass(frozen=True, kw_only=True)
class Irregular(Occlusion):
    """The peaks of smooth noise. They fill the whole image, so they do not trace the box."""

    family: str = "irregular"
    area: float = 0.2  # share of the box

    def __post_init__(self) -> None:
        require_share("area", self.area)

    def mask(self, image: Images, rng: np.random.Generator) -> Masks:
        noise = rng.standard_normal((_GRAIN, _GRAIN), np.float32)
        field = cv2.resize(noise, image.shape[::-1], interpolation=cv2.INTER_CUBIC)
        left, top, width, height = box(image)
        inside = field[top : top + height, left : left + width].ravel()
        hidden = max(round(self.area * inside.size), 1)
        return field >= np.partition(inside, -hidden)[-hidden]
