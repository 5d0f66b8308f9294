"""Nearest neighbours on the head and the legs, which bags and coats leave alone."""

from dataclasses import dataclass

import cv2
import numpy as np

from gaitray.arrays import Array, Images
from gaitray.classifiers.knn import NearestNeighbours
from gaitray.keys import key_names


@key_names("Parts", "head", "legs", "gamma")
@dataclass(frozen=True, kw_only=True)
class Parts(NearestNeighbours):
    neighbours: int = 1
    head: float = 0.15  # the share of the image's height kept from the top
    legs: float = 0.3  # and from the bottom
    gamma: float = 1.0  # below 1, the faint traces of moving limbs count for more

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ranges(head=(0, 0.5), legs=(0.1, 0.5), gamma=(0.1, 4))

    def rows(self, images: Images) -> Array:
        pixels = super().rows(images)
        side = round(pixels.shape[1] ** 0.5)
        curve = np.rint(255 * (np.arange(256) / 255) ** self.gamma).astype(np.uint8)
        squares, depth = curve[pixels].reshape(-1, side, side), (np.arange(side) + 0.5) / side
        parts = squares[:, depth < self.head], squares[:, depth > 1 - self.legs]
        centred = [np.stack([_centred(one) for one in part]) for part in parts if part.size]
        return np.concatenate(centred, axis=1).reshape(len(images), -1)


def _centred(part: Images) -> Array:
    """Centres a part sideways. A GEI is centred on its torso, so a bag shifts the head and legs."""
    height, width = part.shape
    mass = part.sum(0)
    shift = (width - 1) / 2 - mass @ np.arange(width) / mass.sum() if mass.any() else 0
    return cv2.warpAffine(part, np.array([[1.0, 0, shift], [0, 1, 0]]), (width, height))
