"""A mask that the user drew."""

from dataclasses import dataclass
from pathlib import Path, PosixPath
from typing import Any

import cv2
import numpy as np

from gaitray.arrays import Images, Masks
from gaitray.errors import InputError
from gaitray.images import read_grey
from gaitray.keys import key_names
from gaitray.occlusion.base import Occlusion


class _ReadPath(PosixPath):
    """A path with the mask read from it, which every copy keeps: nodes cannot see the file."""

    hidden: Masks

    def __reduce__(self) -> tuple[Any, ...]:
        return _ReadPath, (str(self),), vars(self)


@key_names("Drawn", "path")
@dataclass(frozen=True, kw_only=True)
class Drawn(Occlusion):
    """An image file, stretched over the whole GEI. Its brighter pixels hide."""

    family: str = "image"
    path: Path

    def __post_init__(self) -> None:
        if hasattr(self.path, "hidden"):  # a copy, from `dataclasses.replace`
            return
        grey = read_grey(self.path)
        darkest, brightest = int(grey.min()), int(grey.max())
        if darkest == brightest:
            raise ValueError(f"{self.path} is all one shade; draw what to hide in white on black")
        path = vars(self)["path"] = _ReadPath(self.path)
        path.hidden = grey > (darkest + brightest) // 2

    def mask(self, image: Images, rng: np.random.Generator) -> Masks:
        return self.masks(image[None])[0]

    def masks(self, images: Images) -> Masks:
        count, height, width = images.shape
        drawing = vars(self)["path"].hidden * np.uint8(255)
        mask = cv2.resize(drawing, (width, height), interpolation=cv2.INTER_AREA) > 127
        if not mask.any():
            raise InputError(f"{self.path} hides nothing at {width} x {height}; draw it thicker")
        return np.tile(mask, (count, 1, 1))
