"""Image files to one array of squares, with a cache for the next time."""

import hashlib
import os
import zipfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from gaitray.arrays import Array, Images
from gaitray.data.dataset import refuse_too_many
from gaitray.data.kept_frames import FrameReader, walk_of
from gaitray.errors import InputError
from gaitray.files import atomic
from gaitray.images import Background, UnreadableImageError, read_walker, resize

FORMAT = 3  # raise it whenever a file would decode to other pixels
MAX_ASPECT = 5


def decode(
    root: Path, names: list[str], size: int, background: Background, cache: Path | None
) -> tuple[Images, Array, dict[int, str]]:
    """Return the images, which were inverted, and by position why any is unusable (and all 0)."""
    refuse_too_many(str(root), len(names), size, "narrow the data with `where`")
    folder = str(root.resolve())
    paths = [os.path.join(folder, name) for name in names]  # noqa: PTH118 (Path is far slower)
    file = cache / f"images-{_hash(f'{folder} {size}')}.npz" if cache else None
    # Stamped before reading, so that a file which changes meanwhile is read again next time.
    stamps = [_stamp(path) if file else "" for path in paths]
    cached = _read_cache(file, background) if file else {}
    images = np.zeros((len(paths), size, size), np.uint8)
    inverted = np.zeros(len(paths), bool)
    problems, decoded, frames = {}, False, FrameReader()
    for index, path in enumerate(paths):
        if stamps[index] in cached:
            images[index], inverted[index] = cached[stamps[index]]
            continue
        try:
            read = (frames.read(path), False) if walk_of(path) else read_walker(path, background)
            images[index], inverted[index] = _square(read[0], path, size), read[1]
            decoded = True
        except UnreadableImageError as error:
            problems[index], stamps[index] = error.reason, "unusable"
    if file and decoded:
        _write_cache(file, background, stamps=stamps, images=images, inverted=inverted)
    return images, inverted, problems


def _square(image: Images, path: str, size: int) -> Images:
    height, width = image.shape
    side = max(height, width)
    if side > MAX_ASPECT * min(height, width):
        raise UnreadableImageError(path, f"is {width}x{height}, too narrow a strip for a GEI")
    if image.min() == image.max():
        raise UnreadableImageError(path, "is blank")
    square = np.zeros((1, side, side), np.uint8)
    top, left = (side - height) // 2, (side - width) // 2
    square[0, top : top + height, left : left + width] = image
    return resize(square, size)[0]


def _hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:24]


def _stamp(path: str) -> str:
    try:
        status = os.stat(walk_of(path) or path)  # noqa: PTH116
    except OSError:
        return ""
    # Copying tools restore the time of modification, but cannot restore the time of change.
    return _hash(f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")


def _version(background: Background) -> str:
    return f"{FORMAT} {cv2.__version__} {background}"


def _read_cache(file: Path, background: Background) -> dict[str, tuple[Images, bool]]:
    """Read the cached images; none if the file is absent, of another version or damaged."""
    try:
        with file.open("rb") as stream, np.load(stream, allow_pickle=False) as stored:
            if stored["version"] != _version(background):
                return {}
            entries = zip(stored["images"], stored["inverted"], strict=True)
            return dict(zip(stored["stamps"].tolist(), entries, strict=True))
    except (OSError, EOFError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile):
        return {}


def _write_cache(file: Path, background: Background, **arrays: Any) -> None:
    try:
        with atomic(file) as scratch:
            np.savez(scratch, version=_version(background), **arrays)
    except OSError as error:
        raise InputError(f"{file.parent}: cannot be written ({error.strerror})") from None
