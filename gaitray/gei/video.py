"""Reading a video frame by frame."""

import os
import re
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
    """Raised with the reason why one video, pickle or folder is left out."""


def read_video(path: Path) -> tuple[float, Frames]:
    """Open a video, and return its frame rate and its frames in BGR."""
    capture = _open(path, cv2.CAP_PROP_N_THREADS, 1)
    if not capture.isOpened():
        raise UnusableSourceError("is cut short or is not a video; copy it again")
    if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
        raise UnusableSourceError(f"is past the limit of {MAX_PIXELS:,} pixels a frame; shrink it")
    rate = capture.get(cv2.CAP_PROP_FPS)
    if not 0 < rate <= MAX_RATE:
        raise UnusableSourceError(
            f"is past the limit of {MAX_RATE} frames a second, or has no rate; re-encode it"
        )
    return rate, _frames(path, capture, rate)


def _open(path: Path, *settings: int) -> cv2.VideoCapture:
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, settings)
    cv2.utils.logging.setLogLevel(level)
    return capture


def _frames(path: Path, capture: cv2.VideoCapture, rate: float) -> Frames:
    promised, number = capture.get(cv2.CAP_PROP_FRAME_COUNT), 0
    shape = _pixel_shape(capture)
    while (frame := capture.read()[1]) is not None:
        number = max(number + 1, 1 + round(capture.get(cv2.CAP_PROP_POS_MSEC) * rate / 1000))
        across, down = min(shape, 1), min(1 / shape, 1)
        scale = min(SHORT_SIDE / min(frame.shape[0] * down, frame.shape[1] * across), 1)
        if scale < 1 or shape != 1:
            frame = cv2.resize(frame, None, None, scale * across, scale * down, cv2.INTER_AREA)
        yield number, frame
    # Some containers only estimate their length.
    short = promised - number > max(0.05 * promised, rate / 2)
    if short and not (_is_whole_matroska(path) or _is_trimmed(path, promised)):
        raise UnusableSourceError(
            f"is cut short at frame {number} of {promised:.0f}; copy it again"
        )


def _pixel_shape(capture: cv2.VideoCapture) -> float:
    """Find a pixel's width over its height: not 1 in many camcorders, and OpenCV ignores it."""
    width, height = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
    if min(width, height) <= 0 or max(width, height) > 3 * min(width, height):  # unset, or junk
        return 1
    return height / width if capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 else width / height


def _is_whole_matroska(path: Path) -> bool:
    """Check an MKV or WebM by its stated size, since its length is often that of the sound."""
    with path.open("rb") as file:
        head = file.read(128)
    found = re.match(rb"\x1a\x45\xdf\xa3.*?\x18\x53\x80\x67\x01(.{7})", head, re.DOTALL)
    return found is not None and found.end() + int.from_bytes(found[1]) <= path.stat().st_size


def _is_trimmed(path: Path, promised: float) -> bool:
    """Detect the lead-in, counted but not shown, that trimming without re-encoding leaves."""
    frames, packets = _open(path), _open(path, cv2.CAP_PROP_FORMAT, -1)
    after_key_frame = frames.grab() and frames.get(cv2.CAP_PROP_FRAME_TYPE) in (ord("P"), ord("B"))
    return after_key_frame and sum(iter(packets.grab, False)) >= promised
