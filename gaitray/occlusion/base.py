"""The interface of an occlusion."""

import zlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gaitray.arrays import Images, Masks
from gaitray.keys import key_names


@key_names("Occlusion", "family")
@dataclass(frozen=True, kw_only=True)
class Occlusion(ABC):
    """A rule that hides part of a GEI. The fields are the keys of the study file."""

    version: ClassVar[int] = 1  # raise it when a change to the code changes masks
    reads_frames: ClassVar[bool] = False

    family: str  # one general restorer serves each family

    @abstractmethod
    def mask(self, image: Images, rng: np.random.Generator) -> Masks:
        """Returns the pixels to hide in `image` [height, width], drawing any randomness from `rng`.

        The mask's shape must not follow the hidden outline.
        """

    def masks(self, images: Images) -> Masks:
        masks = np.empty(images.shape, bool)
        for i, image in enumerate(images):
            masks[i] = self.mask(image, content_rng(image))
        return masks

    def occlude(self, image: Images) -> Images:
        """Returns one GEI as a restorer that is given no mask would see it."""
        return hide(image, self.masks(image[None])[0])


def content_rng(image: Images) -> np.random.Generator:
    """Seeds a generator by content, so that an image has one mask in every split and job."""
    return np.random.default_rng(zlib.crc32(image.tobytes()))


def hide(images: Images, masks: Masks) -> Images:
    return np.where(masks, np.uint8(0), images)


def require_share(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise ValueError(f"{name} must be above 0 and below 1 (0.2 is a fifth), not {value}")


def require_place(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must be from 0 to 1 (0.5 is the middle), not {value}")
