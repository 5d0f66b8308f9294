"""The file in which `prepare --frames` keeps one walk: a compressed archive of NumPy arrays."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from gaitray.arrays import Array
from gaitray.files import atomic
from gaitray.images.pixels import UnreadableImageError
from gaitray.images.walks import Walk

FORMAT = 1
SUFFIX = ".npz"
MAX_BYTES = 2**30  # unpacked; `prepare` writes at most half of this


def frames_path(gei: str) -> str | None:
    """Say where the frames of `.../gei/SUBJECT/WALK.png` are kept; None for any other path."""
    *above, folder, subject, name = ["", "", *gei.split("/")]
    walk = name.removesuffix(".png") + SUFFIX
    return "/".join([*above[2:], "frames", subject, walk]) if folder == "gei" else None


def write_walk(path: Path, walk: Walk, numbers: Array) -> None:
    """Write a walk, with the `numbers` that its frames had in the source."""
    arrays = {name: getattr(walk, name) for name in ("frames", "times", "weights", "cycle")}
    packed = io.BytesIO()
    # NumPy's own writer has one level of compression, which takes three times as long.
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in {"format": FORMAT, "numbers": numbers, **arrays}.items():
            file = f"{name}.npy"  # as a ZipInfo it is not compressed, which pays only for frames
            with archive.open(file if name == "frames" else zipfile.ZipInfo(file), "w") as entry:
                np.save(entry, np.asarray(array, order="C"))
    with atomic(path) as scratch:
        scratch.write_bytes(packed.getbuffer())


def read_walk(path: Path | str) -> tuple[Walk, Array]:
    """Read what `write_walk` wrote."""
    with _opened(path) as file:
        walk = Walk(file["frames"], file["times"], file["weights"], float(file["cycle"]))
        numbers, (count, height, width) = file["numbers"], walk.frames.shape
        listed = {array.shape for array in (numbers, walk.times, walk.weights)}
        if walk.frames.dtype != np.uint8 or height != width or listed != {(count or -1,)}:
            raise ValueError
    return walk, numbers


def count_frames(path: Path | str) -> int:
    """Count a walk's frames without unpacking them."""
    with _opened(path) as file:
        return len(file["times"])


@contextmanager
def _opened(path: Path | str) -> Iterator[Any]:
    try:
        with Path(path).open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
            assert file.zip
            if sum(entry.file_size for entry in file.zip.infolist()) > MAX_BYTES:
                raise ValueError
            if file["format"] != FORMAT:
                raise UnreadableImageError(path, "was written by a newer gaitray; upgrade")
            yield file
    except OSError as error:
        raise UnreadableImageError(path, f"cannot be opened ({error.strerror})") from None
    except (ValueError, KeyError, IndexError, EOFError, zipfile.BadZipFile, zlib.error):
        raise UnreadableImageError(path, "is damaged; delete it and prepare it again") from None
