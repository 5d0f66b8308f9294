"""Whether a set of images shows white walkers on black, or black ones on white."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import numpy as np

from gaitray.arrays import Images
from gaitray.images.pixels import UnreadableImageError, read_grey

Background = Literal["black", "white", "mixed"]
_WHITE = 223  # and above, which allows for JPEG ringing
_PLAINLY = 0.75  # the share of an image's sides that leaves no doubt


def find_background(paths: Iterable[Path | str]) -> Background:
    """Judge a set from some of its files. Blank and unreadable ones have no say."""
    shares = []
    for path in paths:
        try:
            grey = read_grey(path)
        except UnreadableImageError:
            continue  # listed when its turn comes
        if grey.min() < grey.max():
            shares.append(_side_shares(grey))
    black, white = np.reshape(shares, (-1, 2)).T
    if (white > _PLAINLY).any():
        return "mixed" if (black > _PLAINLY).any() else "white"
    return "white" if (white > 0.5).sum() > len(white) / 2 else "black"


def read_walker(path: Path | str, background: Background) -> tuple[Images, bool]:
    """Read an image of a set as a white walker on black, and tell whether that inverted it.

    It is read as its set is, unless its own background is plainly the other one.
    """
    grey = read_grey(path)
    corners = {grey.item(row, column) > _WHITE for row in (0, -1) for column in (0, -1)}
    invert = background == "white"
    if background == "mixed" or corners != {invert}:  # the corners only save time
        black, white = _side_shares(grey)
        if max(black, white) > _PLAINLY:
            invert = white > black
        elif background == "mixed":
            raise UnreadableImageError(
                path, "has no clear background, in a set that mixes black ones with white"
            )
    return (~grey if invert else grey), invert


def _side_shares(grey: Images) -> tuple[float, float]:
    """Measure how much of the left and right eighths, which a walker barely enters, is each."""
    width = max(grey.shape[1] // 8, 1)
    sides = np.hstack([grey[:, :width], grey[:, -width:]])
    return float((sides < 128).mean()), float((sides > _WHITE).mean())
