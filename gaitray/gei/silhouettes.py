"""Reading a folder of silhouette frames."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from gaitray.gei.pickles import read_array
from gaitray.gei.video import Frames, UnusableSourceError
from gaitray.images import Background, UnreadableImageError, find_background, read_walker, to_grey

_NUMBER = re.compile(r"(\d+)\D*$")
_NOT_MASKS = (
    "holds shaded pictures, not silhouettes. If they are GEIs they need no preparing: "
    "use `gaitray check`. If they are camera frames, give the video"
)


def read_silhouettes(
    folder: Path, names: Sequence[str], left_out: list[tuple[str, str]]
) -> tuple[int, Frames]:
    """Return the spacing of the frame numbers, and the masks, numbered in steps of it."""
    numbered = []
    for name in names:
        if match := _NUMBER.search(name.rpartition(".")[0]):
            numbered.append((int(match[1]), name))
        else:
            left_out.append((name, "has no frame number in its name"))
    numbered.sort()
    background = find_background(folder / names[len(names) * third // 3] for third in (1, 2))
    _refuse_shaded(folder / names[len(names) // 2], background)
    for (number, name), (following, other) in pairwise(numbered):
        if number == following:
            raise UnusableSourceError(
                f"{name} and {other} are both frame {number}; give each walk a folder of its own"
            )
    spacing = min((b - a for (a, _), (b, _) in pairwise(numbered)), default=1)

    def masks() -> Frames:
        for number, name in numbered:
            try:
                grey, _ = read_walker(f"{folder}/{name}", background)
            except UnreadableImageError as error:
                left_out.append((name, error.reason))
            else:
                yield number // spacing, grey

    return spacing, masks()


def read_pickled(path: Path) -> Frames:
    """Read the frames that OpenGait's preparation pickled as one array."""
    frames = read_array(path)
    if frames.ndim != 3 or not frames.size:
        raise UnusableSourceError(f"holds an array shaped {frames.shape}, not [frame, row, column]")
    return enumerate(map(to_grey, frames), 1)


def _refuse_shaded(path: Path, background: Background) -> None:
    try:
        sample, _ = read_walker(path, background)
    except UnreadableImageError:
        return  # listed when its turn comes
    # A mask may have soft edges, but its shades never fill a patch.
    shaded = cv2.erode(cv2.inRange(sample, 32, 223), np.ones((3, 3), np.uint8))
    if cv2.countNonZero(shaded) > 0.05 * np.count_nonzero(sample > 31):
        raise UnusableSourceError(_NOT_MASKS)
