"""The people in one mask, each cleaned and aligned."""

from dataclasses import dataclass

import cv2
import numpy as np

from gaitray.arrays import Array, Images

MIN_HEIGHT = 20  # pixels
MAX_PARTS = 40  # the largest are kept, so that a frame of noise costs no more than another


@dataclass(slots=True)
class Figure:
    """Lengths are in frame heights from the frame's centre, whatever its resolution."""

    x: float
    y: float
    width: float
    height: float
    area: float
    cut: bool  # by the frame's edge
    image: Images  # [size, size]: full height, the upper body centred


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
        if part.area < 0.02 * self.area:  # a speck may fill a figure in, but not stretch it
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
    """The upright figures in a mask of 0 and 255, with split parts joined and specks dropped."""
    x, y, width, height = cv2.boundingRect(mask)
    if height < MIN_HEIGHT:
        return []
    outlines, _ = cv2.findContours(
        mask[y : y + height, x : x + width],
        cv2.RETR_EXTERNAL,
        cv2.CHAIN_APPROX_SIMPLE,
        offset=(x, y),
    )
    parts = []
    for outline in outlines:
        x, y, width, height = cv2.boundingRect(outline)
        parts.append(_Blob(x, y, x + width, y + height, cv2.contourArea(outline), [outline]))
    parts.sort(key=lambda part: -part.area)
    kept = [part for part in parts[:MAX_PARTS] if part.area > 0]
    blobs = [blob for blob in _join(kept) if _is_upright(blob)]
    return [_align(mask, blob, size, alone=len(blob.outlines) == len(parts)) for blob in blobs]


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


def _align(mask: Images, blob: _Blob, size: int, alone: bool) -> Figure:
    body = mask[blob.top : blob.bottom, blob.left : blob.right]
    if not alone:
        own = np.zeros(body.shape, np.uint8)
        cv2.drawContours(own, blob.outlines, -1, 255, cv2.FILLED, offset=(-blob.left, -blob.top))
        body = body & own
    height, width = body.shape
    columns = cv2.reduce(body[: height // 2], 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
    centre = int(columns @ np.arange(width)) / cv2.sumElems(columns)[0]
    scale, middle = size / height, (size - 1) / 2
    warp = np.array(
        [[scale, 0, middle - scale * centre], [0, scale, middle - scale * (height - 1) / 2]]
    )
    rows, frame_width = mask.shape
    cropped = height > 0.9 * rows and frame_width <= rows  # to the walker already
    touches = min(blob.left, blob.top, frame_width - blob.right, rows - blob.bottom) == 0
    return Figure(
        x=0.0 if cropped else (blob.left + centre - frame_width / 2) / rows,
        y=(blob.top + blob.bottom - rows) / 2 / rows,
        width=width / rows,
        height=height / rows,
        area=blob.area / rows**2,
        cut=touches and not cropped,
        image=cv2.warpAffine(body, warp, (size, size)),  # type: ignore[arg-type]
    )
