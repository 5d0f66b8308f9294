"""Where the walker is in a GEI, and rectangles placed by that."""

from typing import NamedTuple

import cv2
import numpy as np

from gaitray.arrays import Images, Masks

NOISE = 12  # grey levels up to this are JPEG ringing or a stray frame, not the walker


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    def rows(self, start: float, stop: float) -> slice:
        return _span(self.top, self.height, start, stop)

    def columns(self, start: float, stop: float) -> slice:
        return _span(self.left, self.width, start, stop)


def box(image: Images) -> Box:
    """Finds the silhouette's bounding box; the whole image, if it is blank."""
    found = Box(*cv2.boundingRect((image > NOISE).view(np.uint8)))
    return found if found.width else Box(0, 0, image.shape[1], image.shape[0])


def rectangle(image: Images, rows: slice, columns: slice) -> Masks:
    mask = np.zeros(image.shape, bool)
    mask[rows, columns] = True
    return mask


def centred(centre: float, length: float) -> tuple[float, float]:
    """Returns the ends of a span about `centre`, moved as little as keeps it within 0 to 1."""
    start = min(max(centre - length / 2, 0), 1 - length)
    return round(start, 9), round(start + length, 9)


def _span(origin: int, length: int, start: float, stop: float) -> slice:
    """Returns the pixels between two shares of a side of the box, and never none.

    An end on the box's edge runs on to the image's edge, or it would trace the hidden extent.
    """
    first = origin + min(round(start * length), length - 1)
    last = max(origin + round(stop * length), first + 1)
    return slice(first if start > 0 else None, last if stop < 1 else None)
