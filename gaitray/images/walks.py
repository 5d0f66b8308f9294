"""Walks as sequences of aligned frames, held in a file that is mapped into memory."""

import hashlib
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from gaitray.arrays import Array, Images
from gaitray.errors import InputError

USUAL_CYCLE = 25  # frames; assumed where none is known


@dataclass(frozen=True, eq=False)
class Walk:
    """The aligned frames of one walk. Side views face left."""

    frames: Images  # [frame, size, size]
    times: Array  # of each frame, counted in frames from the first; missing frames leave gaps
    weights: Array  # each frame's share of the GEI
    cycle: float  # frames in two steps; 0 if the walk holds no whole cycle

    def mean(self, frames: Array | None = None) -> Images:
        """Average the frames as the walk's GEI does, or other `frames` shaped as they are."""
        frames = self.frames if frames is None else frames
        total = self.weights @ frames.reshape(len(frames), -1).astype(np.float32)
        return np.rint(total).astype(np.uint8).reshape(frames.shape[1:])

    def mirrored(self) -> "Walk":
        rows = cv2.flip(self.frames.reshape(-1, self.frames.shape[2]), 1)  # NumPy is far slower
        return replace(self, frames=np.asarray(rows, np.uint8).reshape(self.frames.shape))

    @cached_property
    def digest(self) -> str:
        """A hash of all that it holds."""
        hashed = hashlib.sha256(repr((self.frames.shape, float(self.cycle))).encode())
        for array in self.frames, self.times.astype("<i8"), self.weights.astype("<f4"):
            hashed.update(np.ascontiguousarray(array).data)
        return hashed.hexdigest()[:16]


def even_weights(count: int) -> Array:
    return np.full(count, 1 / count, np.float32)


def mapped(walks: Iterable[Walk], folder: Path | None = None) -> tuple[Walk, ...]:
    """Move the frames to a nameless file in `folder`, which is gone when they no longer are used.

    Only one walk is in memory at a time. The walks that come back are read-only views of the file.
    """
    stubs = []
    try:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            for walk in walks:
                file.write(np.ascontiguousarray(walk.frames).data)
                stubs.append(replace(walk, frames=np.empty(0, np.uint8)))
                shape = walk.frames.shape[1:]
            file.flush()
            # A plain array, since Ray shares those between workers, and copies any subclass.
            frames = np.asarray(np.memmap(file, np.uint8, "r")).reshape(-1, *shape)
    except OSError as error:
        place = folder or tempfile.gettempdir()
        raise InputError(f"{place}: cannot hold the frames ({error.strerror}).") from None
    parts = np.split(frames, np.cumsum([len(stub.times) for stub in stubs[:-1]], dtype=int))
    return tuple(replace(stub, frames=part) for stub, part in zip(stubs, parts, strict=True))
