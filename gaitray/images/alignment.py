"""Scaling a silhouette to full height, and centring it on the body's axis."""

from bisect import bisect_left

import cv2
import numpy as np

from gaitray.arrays import Images


def align(body: Images, size: int) -> tuple[Images, float]:
    """Fit a silhouette, cut to its box, into [size, size]. Also return its upper half's column."""
    upper, axis = _centres(body)
    scale, middle = size / len(body), (size - 1) / 2
    shift = middle - scale * axis, middle - scale * (len(body) - 1) / 2
    warp = np.array([[scale, 0.0, shift[0]], [0.0, scale, shift[1]]])
    return cv2.warpAffine(body, warp, (size, size)), upper  # type: ignore[return-value]


def realign(picture: Images, size: int) -> Images:
    """Align all that a picture shows as one silhouette, as `prepare` would."""
    left, top, width, height = cv2.boundingRect((picture > 127).view(np.uint8))
    if height < 8:  # too low to have a head and hips
        return np.zeros((size, size), np.uint8)
    return align(picture[top : top + height, left : left + width], size)[0]


def _centres(body: Images) -> tuple[float, float]:
    """Find the column of the upper half, which moves most steadily, and of the body's axis.

    The axis lies midway between the median column of the whole figure and the mean column of head
    and hips. A backpack or a swinging arm moves it far less than it does the upper half.
    """
    height, width = body.shape
    # Each row holds the mass above it, to the left of each column.
    sums = cv2.integral(body)
    crown, waist, thighs, whole = (sums[height * n // 100].tolist() for n in (13, 50, 70, 100))
    after = bisect_left(whole, half := whole[-1] / 2)
    median = after - 1.5 + (half - whole[after - 1]) / (whole[after] - whole[after - 1])
    head, upper = width - sum(crown) / crown[-1], width - sum(waist) / waist[-1]
    band = thighs[-1] - waist[-1]  # nothing, if segmentation has cut the figure in two there
    hips = width - (sum(thighs) - sum(waist)) / band if band else median
    return upper, median / 2 + (head + hips) / 4
