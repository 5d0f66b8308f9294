"""A job's output as a safetensors file, with checksums that allow reading it in parts."""

import json
import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from safetensors.numpy import save

FORMAT = 2  # format 1 has no checksums
_TYPES = {"BOOL": "?", **{f"{k}{8 * n}": f"<{k.lower()}{n}" for k in "UIF" for n in (1, 2, 4, 8)}}
_FIRST_READ = 2**18  # bytes; most files are smaller, and take one request


@dataclass(frozen=True)
class Output:
    arrays: dict[str, Any] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)  # JSON


def encode(key: str, output: Output) -> bytes:
    # safetensors writes an array's memory as it lies, whatever its strides.
    arrays = {name: np.require(array, requirements="C") for name, array in output.arrays.items()}
    notes = json.dumps(output.notes)
    sums = {"notes": zlib.crc32((key + notes).encode()), "arrays": _checksums(arrays)}
    return save(arrays, {"notes": notes, "format": str(FORMAT), "checksums": json.dumps(sums)})


class Reader:
    """Reads one file through `read(length, offset)`. Damage raises any of `Reader.ERRORS`."""

    ERRORS = (ValueError, LookupError, TypeError, AttributeError, OverflowError)

    def __init__(self, key: str, size: int, read: Callable[[int, int], Any]) -> None:
        first = read(min(size, _FIRST_READ), 0) if size else b""
        self._read = lambda n, at: first[at : at + n] if at + n <= len(first) else read(n, at)
        self._start = 8 + int.from_bytes(first[:8], "little")
        _require(self._start <= size)
        self._header = json.loads(self._read(self._start - 8, 8))
        metadata = self._header.pop("__metadata__")
        ends = [entry["data_offsets"][1] for entry in self._header.values()]
        _require(self._start + max(ends, default=0) == size)
        self.notes = json.loads(metadata["notes"])
        self.format = 1 if metadata.keys() == {"notes"} else int(metadata["format"])
        if self.format > 1:
            sums = json.loads(metadata["checksums"])
            _require(sums["notes"] == zlib.crc32((key + metadata["notes"]).encode()))
            _require(sums["arrays"].keys() == self._header.keys())
            self._sums = sums["arrays"]

    def arrays(self, prefix: str) -> dict[str, Any]:
        """Returns the arrays whose names start with `prefix`, which is taken off."""
        arrays = {}
        for name in filter(lambda name: name.startswith(prefix), self._header):
            entry = self._header[name]
            kind, (begin, end) = np.dtype(_TYPES[entry["dtype"]]), entry["data_offsets"]
            _require(0 <= begin == end - kind.itemsize * math.prod(entry["shape"]))
            data = self._read(end - begin, self._start + begin)
            arrays[name] = np.frombuffer(data, kind).reshape(entry["shape"]).copy()
        _require(self.format == 1 or _checksums(arrays).items() <= self._sums.items())
        return {name.removeprefix(prefix): array for name, array in arrays.items()}


def _checksums(arrays: dict[str, Any]) -> dict[str, int]:
    return {
        name: zlib.crc32(array.reshape(-1), zlib.crc32(f"{array.dtype.str}{array.shape}".encode()))
        for name, array in arrays.items()
    }


def _require(sound: bool) -> None:
    if not sound:
        raise ValueError("the file is damaged")
