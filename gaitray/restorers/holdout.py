"""Training images held out from each other, to show how a model will do on strangers."""

from collections.abc import Iterator, Sequence

import numpy as np

from gaitray.arrays import Array, Images, Masks
from gaitray.images import resize
from gaitray.occlusion import Occlusion

FOLDS = 4


def folds(count: int) -> Iterator[tuple[Array, Array]]:
    """Yields the rows to fit on and the rows held out. A lone image has to serve as both.

    Restorers are not told the subjects, but samples are sorted by them: unshuffled folds keep a
    subject's near copies on one side.
    """
    rows = np.arange(count)
    for held in np.array_split(rows, min(FOLDS, count)):
        yield (np.delete(rows, held) if count > 1 else rows), held


def at_most(count: int, images: Images) -> Images:
    """Takes up to `count` evenly spaced images, in their order."""
    return images[np.linspace(0, len(images) - 1, min(count, len(images))).round().astype(int)]


def shrink(masks: Masks, size: int) -> Masks:
    return resize(masks * np.uint8(255), size) > 127


def masks_in_turn(images: Images, occlusions: Sequence[Occlusion], first: int = 0) -> Masks:
    """Makes one mask an image, from each occlusion in turn."""
    return np.concatenate(
        [
            occlusions[turn % len(occlusions)].masks(image[None])
            for turn, image in enumerate(images, first)
        ]
    )
