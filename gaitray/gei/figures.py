"""The people in one mask, each cleaned and aligned."""

from dataclasses import dataclass

import cv2
import numpy as np

from gaitray.arrays import Array, Images
from gaitray.images.alignment import align

MIN_HEIGHT = 20  # pixels
MAX_PARTS = 40  # the largest are kept, so that a frame of noise costs no more than another


@dataclass(slots=True)
class Figure:
    """One person in a frame. Lengths are in frame heights, from the frame's centre."""

    x: float
    y: float
    width: float
    height: float
    area: float
    cut: bool  # by the frame's edge
    image: Images  # [size, size]: full height, centred on the body's axis


@dataclass(slots=True)
class _Blob:
    left: int
    top: int
    right: int
    bottom: int
    area: float
    outlines: list[Array]

    def belongs_with(self, part: "_Blob") -> bool:
        height = max(self.bottom, part.bottom) - min(self.top, part.top)
        across = max(self.left, part.left) - min(self.right, part.right)
        down = max(self.top, part.top) - min(self.bottom, part.bottom)
        if part.area <= 0.02 * self.area:  # a speck may fill a figure in, but not stretch it
            return across < 0 and part.top >= self.top and part.bottom <= self.bottom
        if -down > 0.6 * height:  # two people side by side
            return False
        return across <= 0.04 * height and down <= min(0.2 * height, 2 * (part.bottom - part.top))

    def absorb(self, part: "_Blob") -> None:
        self.left, self.right = min(self.left, part.left), max(self.right, part.right)
        self.top, self.bottom = min(self.top, part.top), max(self.bottom, part.bottom)
        self.area += part.area
        self.outlines += part.outlines


def find_figures(mask: Images, size: int) -> list[Figure]:
    """Find the upright figures in a mask, with split parts joined and specks dropped."""
    left, top, width, height = cv2.boundingRect(mask)
    if height < MIN_HEIGHT:
        return []
    # Everything from here on looks at this region alone, which is most of the speed.
    _, region = cv2.threshold(
        mask[top : top + height, left : left + width], 127, 255, cv2.THRESH_BINARY
    )
    outlines, _ = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    parts = []
    areas = [cv2.contourArea(outline) for outline in outlines]
    for index in sorted(range(len(areas)), key=areas.__getitem__, reverse=True)[:MAX_PARTS]:
        x, y, width, height = cv2.boundingRect(outlines[index])
        parts.append(_Blob(x, y, x + width, y + height, areas[index], [outlines[index]]))
    figures = []
    for blob in filter(_is_upright, _join(parts)):
        body = region[blob.top : blob.bottom, blob.left : blob.right]
        if len(blob.outlines) < len(outlines):
            own = np.zeros(body.shape, np.uint8)
            cv2.fillPoly(own, blob.outlines, (255,), offset=(-blob.left, -blob.top))
            body = cv2.bitwise_and(body, own)
        figures.append(_align(body, left + blob.left, top + blob.top, blob.area, mask.shape, size))
    return figures


def _join(parts: list[_Blob]) -> list[_Blob]:
    blobs = []
    while parts:
        blob = parts.pop(0)
        # From the start again after each: a chest brings the head within reach of the legs.
        while near := [index for index, part in enumerate(parts) if blob.belongs_with(part)]:
            blob.absorb(parts.pop(near[0]))
        blobs.append(blob)
    return blobs


def _is_upright(blob: _Blob) -> bool:
    height = blob.bottom - blob.top
    wide = blob.right - blob.left > 1.5 * height  # allows for two people who touch
    return height >= MIN_HEIGHT and not wide and blob.area > 0.03 * height**2


def _align(
    body: Array, left: int, top: int, area: float, frame: tuple[int, ...], size: int
) -> Figure:
    (height, width), (rows, columns) = body.shape, frame
    image, upper = align(body, size)
    cropped = height > 0.9 * rows and columns <= rows  # to the walker already
    touches = min(left, top, columns - left - width, rows - top - height) == 0
    return Figure(
        x=0.0 if cropped else (left + upper - columns / 2) / rows,
        y=(top + (height - rows) / 2) / rows,
        width=width / rows,
        height=height / rows,
        area=area / rows**2,
        cut=touches and not cropped,
        image=image,
    )
