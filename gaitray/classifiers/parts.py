"""Nearest neighbours on the head and the legs, which bags and coats leave alone."""

from dataclasses import dataclass

import numpy as np

from gaitray.arrays import Array, Images
from gaitray.classifiers.knn import NearestNeighbours
from gaitray.classifiers.ranges import check_ranges


@dataclass(frozen=True, kw_only=True)
class Parts(NearestNeighbours):
    neighbours: int = 1
    head: float = 0.15  # the share of the image's height kept from the top
    legs: float = 0.3  # and from the bottom
    gamma: float = 1.0  # below 1, the faint traces of moving limbs count for more

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(self, head=(0, 0.5), legs=(0.05, 0.5), gamma=(0.1, 4))

    def rows(self, images: Images) -> Array:
        pixels = super().rows(images)
        side = round(pixels.shape[1] ** 0.5)
        depth = (np.arange(side * side) // side + 0.5) / side
        curve = np.rint(255 * (np.arange(256) / 255) ** self.gamma).astype(np.uint8)
        return curve[pixels[:, (depth < self.head) | (depth > 1 - self.legs)]]
