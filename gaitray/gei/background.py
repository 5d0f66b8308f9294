"""Silhouettes by background subtraction, for a camera that stands still."""

from collections import deque
from collections.abc import Sequence
from itertools import chain, islice

import cv2
import numpy as np

from gaitray.arrays import Array, Images
from gaitray.gei.video import Frames

WINDOW = 4.0  # seconds; a walker must cover each pixel for less than half of this
SAMPLES = 15  # frames in the median
MIN_CONTRAST = 10  # grey levels


def subtract_background(frames: Frames, rate: float) -> Frames:
    """Mask what differs from the median of the seconds around it; slow changes do not show."""
    stride = max(round(WINDOW * rate / SAMPLES), 1)
    samples: deque[Array] = deque(maxlen=SAMPLES)
    waiting: deque[list[tuple[int, Array]]] = deque()
    blocks = iter(lambda: list(islice(frames, stride)), [])
    for block in chain(blocks, [[]]):
        if block:
            waiting.append(block)
            samples.append(block[len(block) // 2][1])
        if samples and (len(samples) == SAMPLES or not block):
            background = _median(samples)
            while len(waiting) > (SAMPLES // 2 if block else 0):
                for number, frame in waiting.popleft():
                    yield number, _foreground(frame, background)


def _median(samples: Sequence[Array]) -> Array:
    """Take the median at one brightness, sorting whole frames, which beats numpy tenfold."""
    reference = sorted(samples, key=lambda sample: _thin(sample).mean())[len(samples) // 2]
    layers = [_match_brightness(sample, reference) for sample in samples]
    for last in range(len(layers) - 1, len(layers) // 2 - 1, -1):
        for i in range(last):
            pair = layers[i : i + 2]
            layers[i : i + 2] = np.minimum(*pair), np.maximum(*pair)
    return layers[len(layers) // 2]


def _thin(image: Array) -> Array:
    step = max(len(image) // 24, 1)
    return image[::step, ::step]


def _middle(values: Array) -> float:
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])


def _match_brightness(image: Array, reference: Array) -> Array:
    return cv2.convertScaleAbs(
        image, alpha=_middle((_thin(reference) + 1.0) / (_thin(image) + 1.0))
    )


def _foreground(frame: Array, background: Array) -> Images:
    unit = max(round(len(frame) / 200), 1)  # pixels across a sharp outline
    change = cv2.subtract(frame, _match_brightness(background, frame), dtype=cv2.CV_16S)
    change = cv2.GaussianBlur(change, (3, 3), 0)
    contrast = _strongest_colour(cv2.convertScaleAbs(change))
    changed = contrast > max(MIN_CONTRAST, 5 * _middle(_thin(contrast)))
    # Blur spreads a strong contrast outwards; the true outline is at half its height.
    changed &= contrast > cv2.dilate(contrast, np.ones((3, 3), np.uint8)) // 3

    # A body lies between sharp outlines; shadows and patches of light fade gradually.
    slope = _across(change, unit)
    edges = cv2.subtract(slope, _across(change, 4 * unit) // 4)
    sharp = (edges > max(MIN_CONTRAST * 0.7, 4 * _middle(_thin(slope)))).view(np.uint8)
    reach = len(frame) // 8
    between = cv2.morphologyEx(sharp, cv2.MORPH_CLOSE, np.ones((3, 2 * reach + 1), np.uint8))

    mask: Array = changed * between * np.uint8(255)
    upright = np.ones((2 * unit + 1, 1), np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, upright)  # lines left by a trembling camera
    return cv2.medianBlur(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, upright), 3)  # type: ignore[return-value]


def _across(image: Array, reach: int) -> Array:
    """Subtract the pixels that lie `reach` to the left and to the right."""
    wide = cv2.copyMakeBorder(image, 0, 0, reach, reach, cv2.BORDER_REPLICATE)
    return _strongest_colour(
        cv2.convertScaleAbs(cv2.subtract(wide[:, 2 * reach :], wide[:, : -2 * reach]))
    )


def _strongest_colour(image: Array) -> Array:
    blue, green, red = cv2.split(image)
    return np.maximum(np.maximum(blue, green), red)
