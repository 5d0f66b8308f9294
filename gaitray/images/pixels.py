"""Reading, writing and sizing grey images."""

import hashlib
import io
import struct
import warnings
from pathlib import Path

import cv2
import numpy as np

from gaitray.arrays import Array, Images
from gaitray.errors import InputError
from gaitray.files import atomic

MAX_PIXELS = 40_000_000  # above an 8K frame


class UnreadableImageError(InputError):
    """An unusable image. The reason stays apart from the name, for lists of what was left out."""

    def __init__(self, path: Path | str, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


def read_grey(path: Path | str) -> Images:
    """Read a mask or a GEI in any encoding as 0 to 255. Shades are kept; a mask's "on" is 255."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs a tenth more)
            data = file.read()
    except OSError as error:
        raise UnreadableImageError(path, f"cannot be opened ({error.strerror})") from None
    pixels = _count_pixels(data)
    if pixels > MAX_PIXELS:
        raise UnreadableImageError(path, f"is past the limit of {MAX_PIXELS:,} pixels; shrink it")
    grey = _decode(data) if pixels else None
    if grey is None:
        raise UnreadableImageError(path, "is cut short or is not an image; copy it again")
    return to_grey(grey)


def to_grey(image: Array) -> Images:
    """Scale an array of any number type to 0 to 255."""
    grey = _to_bytes(image)
    peak = int(grey.max())
    if 0 < peak < 255 and np.count_nonzero(grey) == np.count_nonzero(grey == peak):
        return (grey > 0) * np.uint8(255)  # a mask of 0 and 1, or in a palette's colour
    return grey


def _count_pixels(data: bytes) -> int:
    """Read the size from the header, so that a huge image is never decoded; 0 if it is none."""
    if data.startswith(b"\x89PNG") and len(data) >= 24:
        width, height = struct.unpack_from(">II", data, 16)
        return width * height
    at = 2 if data.startswith(b"\xff\xd8") else len(data)
    while at + 9 <= len(data) and data[at] == 0xFF and data[at + 1] != 0xFF:  # JPEG segments
        marker, length, height, width = struct.unpack_from(">BHxHH", data, at + 1)
        if marker in (0xC0, 0xC1, 0xC2):
            return width * height
        at += 2 + length
    from PIL import Image  # knows every header, but takes longer than decoding a GEI

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data)) as image:
            return image.width * image.height
    except Image.DecompressionBombError:
        return MAX_PIXELS + 1
    except (OSError, ValueError):
        return 0


def _decode(data: bytes) -> Array | None:
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        return _flatten(image) if image is not None and image.ndim == 3 else image
    except cv2.error:
        return None


def _to_bytes(image: Array) -> Images:
    if image.dtype == np.uint8:
        return image
    # The container says little: 16-bit files often hold 8-bit or 12-bit values.
    image = np.nan_to_num(image).clip(min=0)
    peak = image.max()
    full = 1 if peak < 2 else 2 ** max(int(peak).bit_length(), 8) - 1
    return np.rint(image * (255 / full)).clip(max=255).astype(np.uint8)


def _flatten(image: Array) -> Array:
    grey: Array = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.shape[2] > 2 else image[..., 0]
    if image.shape[2] == 3 or np.ptp(image[..., -1]) == 0:
        return grey
    alpha = np.ascontiguousarray(image[..., -1])
    # In one flat colour, the picture is the transparency itself.
    return alpha if np.ptp(grey[alpha > 0]) == 0 else np.minimum(grey, alpha)


def write_png(path: Path, image: Images) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(cv2.imencode(".png", image)[1].tobytes())


def digest(image: Images) -> str:
    """Hash the pixels and their shape, whatever file they came from."""
    hashed = hashlib.sha256(repr(image.shape).encode())
    hashed.update(np.ascontiguousarray(image).data)
    return hashed.hexdigest()[:16]


def resize(images: Images, size: int) -> Images:
    """Scale [image, side, side] to [image, size, size]."""
    if images.shape[1:] == (size, size):
        return images
    method = cv2.INTER_AREA if size < images.shape[1] else cv2.INTER_LINEAR
    resized = np.empty((len(images), size, size), images.dtype)
    for index, image in enumerate(images):
        resized[index] = cv2.resize(image, (size, size), interpolation=method)
    return resized
