"""Reading a video frame by frame."""

import os
from collections.abc import Iterator
from pathlib import Path

import cv2

from gaitray.arrays import Array
from gaitray.errors import InputError
from gaitray.images import MAX_PIXELS

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # else a line for each bad packet

SHORT_SIDE = 480  # pixels; larger frames are shrunk to this
MAX_RATE = 250  # frames a second; some seconds of them are held in memory

Frames = Iterator[tuple[int, Array]]  # each with its number, which counts dropped frames too


class UnusableSourceError(InputError):
    """The reason why one video or folder is left out."""


def read_video(path: Path) -> tuple[float, Frames]:
    """The frame rate, and the frames in BGR."""
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    cv2.utils.logging.setLogLevel(level)
    if not capture.isOpened():
        raise UnusableSourceError("is cut short or is not a video; copy it again")
    if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
        raise UnusableSourceError(f"is past the limit of {MAX_PIXELS:,} pixels a frame; shrink it")
    rate = capture.get(cv2.CAP_PROP_FPS)
    if not 0 < rate <= MAX_RATE:
        raise UnusableSourceError(
            f"is past the limit of {MAX_RATE} frames a second, or has no rate; re-encode it"
        )
    return rate, _frames(capture, rate)


def _frames(capture: cv2.VideoCapture, rate: float) -> Frames:
    promised, number = capture.get(cv2.CAP_PROP_FRAME_COUNT), 0
    while (frame := capture.read()[1]) is not None:
        number = max(number + 1, 1 + round(capture.get(cv2.CAP_PROP_POS_MSEC) * rate / 1000))
        scale = SHORT_SIDE / min(frame.shape[:2])
        if scale < 1:
            frame = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        yield number, frame
    # Some containers only estimate their length.
    if promised - number > max(0.05 * promised, rate / 2):
        raise UnusableSourceError(
            f"is cut short at frame {number} of {promised:.0f}; copy it again"
        )
