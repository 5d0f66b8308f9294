"""The interface of an occlusion."""

import zlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gaitray.arrays import Images, Masks


@dataclass(frozen=True, kw_only=True)
class Occlusion(ABC):
    """A rule that hides part of a GEI. The fields are the keys of the study file."""

    version: ClassVar[int] = 1  # raise it when a change to the code changes masks

    family: str  # one general restorer serves each family

    @abstractmethod
    def mask(self, image: Images, rng: np.random.Generator) -> Masks:
        """The pixels to hide in one image. Its shape must not follow the hidden outline."""

    def masks(self, images: Images) -> Masks:
        # Seeded by content, so that an image has one mask in every split and job.
        return np.stack(
            [
                self.mask(image, np.random.default_rng(zlib.crc32(image.tobytes())))
                for image in images
            ]
        )


def hide(images: Images, masks: Masks) -> Images:
    return np.where(masks, np.uint8(0), images)
