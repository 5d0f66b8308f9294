"""Reading a pickled NumPy array of numbers, without running anything that the file names.

Not even NumPy's own constructors run: the unpickler only collects their arguments, and the array
is then built from checked parts.
"""

import io
import pickle
import pickletools
import re
from pathlib import Path
from typing import Any

import numpy as np

from gaitray.arrays import Array
from gaitray.gei.video import UnusableSourceError

MAX_BYTES = 200 * 10**6
_MAX_OPCODES = 200  # an array takes about 70
_ADMITTED = re.compile(
    r"numpy\.(ndarray|dtype|_?core\.(multiarray\._reconstruct|numeric\._frombuffer))|_codecs\.encode"
)


class _Call:
    """Stands in for each admitted function, and keeps what it is given."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Call]:
        if not _ADMITTED.fullmatch(f"{module}.{name}"):
            raise pickle.UnpicklingError
        return type("Call", (_Call,), {})  # a pickle can alter a class, so none is shared


def read_array(path: Path) -> Array:
    """Read a pickle of any protocol, by NumPy 1 or 2. Raises `UnusableSourceError` for all else."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UnusableSourceError(f"is past the limit of {MAX_BYTES // 10**6} MB for a pickle")
        data = path.read_bytes()
    except OSError as error:
        raise UnusableSourceError(f"cannot be opened ({error.strerror})") from None
    try:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(data)):
            # The unpickler sets memory aside for any index, and for any length of frame.
            most = {"PUT": _MAX_OPCODES, "AME": len(data)}.get(opcode.name[-3:])
            if count > _MAX_OPCODES or "EXT" in opcode.name or (most and (argument or 0) > most):
                raise pickle.UnpicklingError
        return _build(_Unpickler(io.BytesIO(data), encoding="latin1").load())
    except Exception:  # a damaged pickle may raise anything
        raise UnusableSourceError(
            "is cut short, or holds something other than one NumPy array of numbers"
        ) from None


def _build(call: Any) -> Array:
    if hasattr(call, "state"):
        _, shape, dtype, fortran, data = call.state
        order = "F" if fortran else "C"
    else:  # protocol 5
        data, dtype, shape, order, *axes = call.arguments
        if axes:  # NumPy 2 keeps a transposed array as it lies in memory
            call.arguments = data, dtype, shape, "C"
            return _build(call).transpose(axes[0])
    if isinstance(data, _Call):  # up to protocol 2, bytes travel as text
        data = data.arguments[0]
    code = dtype.state[1] + dtype.arguments[0]
    if not re.fullmatch(r"[<>|=][biuf][1248]", code):
        raise pickle.UnpicklingError
    data = data.encode("latin1") if isinstance(data, str) else data
    return np.frombuffer(data, code).reshape(shape, order=order)  # type: ignore[call-overload]
