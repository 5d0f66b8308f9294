"""What the classifiers of raw pixels share."""

from dataclasses import dataclass

import numpy as np

from gaitray.arrays import Array, Images
from gaitray.classifiers.base import Classifier
from gaitray.keys import key_names
from gaitray.model import MAX_SIZE

_LARGEST_DEFAULT = 64


@key_names("PixelClassifier", "size")
@dataclass(frozen=True, kw_only=True)
class PixelClassifier(Classifier):
    size: int | None = None  # None: the data's size, but at most 64

    def __post_init__(self) -> None:
        self.check_ranges(size=(2, MAX_SIZE))

    def rows(self, images: Images) -> Array:
        """Bytes [image, pixel]."""
        size = self.size or min(images.shape[-1], _LARGEST_DEFAULT)
        if images.shape[1:] != (size, size):
            import cv2

            images = np.stack(
                [cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA) for image in images]
            )
        return images.reshape(len(images), size * size)
