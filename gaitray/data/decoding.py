"""Image files to one array of squares, with a cache for the next time."""

import hashlib
import os
import zipfile
from pathlib import Path

import cv2
import numpy as np

from gaitray.arrays import Images
from gaitray.errors import InputError
from gaitray.files import atomic
from gaitray.images import UnreadableImageError, read_walker, resize

FORMAT = 2  # raise it whenever a file would decode to other pixels
MAX_BYTES = 16 * 10**9
MAX_ASPECT = 5


def decode(
    root: Path, names: list[str], size: int, cache: Path | None
) -> tuple[Images, dict[int, str]]:
    """The images, and by position the reason why any is unusable (its pixels are then 0)."""
    if len(names) * size**2 > MAX_BYTES:
        raise InputError(
            f"{root}: {len(names):,} images of {size}x{size} are past the limit of "
            f"{MAX_BYTES // 10**9} GB. Lower `size`, or narrow the data with `where`."
        )
    folder = str(root.resolve())
    paths = [os.path.join(folder, name) for name in names]  # noqa: PTH118 (Path is far slower)
    file = cache / f"images-{_hash(f'{folder} {size}')}.npz" if cache else None
    # Stamped before reading, so that a file which changes meanwhile is read again next time.
    stamps = [_stamp(path) if file else "" for path in paths]
    cached = _read_cache(file) if file else {}
    images = np.zeros((len(paths), size, size), np.uint8)
    problems, decoded = {}, False
    for index, path in enumerate(paths):
        if stamps[index] in cached:
            images[index] = cached[stamps[index]]
            continue
        try:
            images[index] = _read_square(path, size)
            decoded = True
        except UnreadableImageError as error:
            problems[index], stamps[index] = error.reason, "unusable"
    if file and decoded:
        _write_cache(file, stamps, images)
    return images, problems


def _read_square(path: str, size: int) -> Images:
    image = read_walker(path)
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
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return ""
    # Copying tools restore the time of modification, but cannot restore the time of change.
    return _hash(f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")


def _version() -> str:
    return f"{FORMAT} {cv2.__version__}"


def _read_cache(file: Path) -> dict[str, Images]:
    """Empty if the file is absent, of another version or damaged (the archive has checksums)."""
    try:
        with file.open("rb") as stream, np.load(stream, allow_pickle=False) as stored:
            if stored["version"] != _version():
                return {}
            return dict(zip(stored["stamps"].tolist(), stored["images"], strict=True))
    except (OSError, EOFError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile):
        return {}


def _write_cache(file: Path, stamps: list[str], images: Images) -> None:
    try:
        with atomic(file) as scratch:
            np.savez(scratch, version=_version(), stamps=stamps, images=images)
    except OSError as error:
        raise InputError(f"{file.parent}: cannot be written ({error.strerror})") from None
