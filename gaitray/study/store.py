"""The record of all finished work: one safetensors file a job, named by the job's key."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from gaitray.files import atomic

FORMAT = 1


@dataclass(frozen=True)
class Output:
    arrays: dict[str, Any] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)  # JSON


@dataclass(frozen=True)
class Store:
    root: Path

    def has(self, key: str) -> bool:
        """False for a truncated file too: its header no longer matches its length."""
        try:
            with safe_open(self._path(key), "np"):
                return True
        except (OSError, SafetensorError):
            return False

    def save(self, key: str, output: Output) -> None:
        import numpy as np
        from safetensors.numpy import save

        # safetensors writes an array's memory as it lies, whatever its strides.
        arrays = {
            name: np.require(array, requirements="C") for name, array in output.arrays.items()
        }
        with atomic(Path(self._path(key))) as scratch:
            scratch.write_bytes(save(arrays, {"notes": json.dumps(output.notes)}))

    def load(self, key: str, prefix: str = "") -> Output:
        """The arrays whose names start with `prefix`, which is taken off."""
        with safe_open(self._path(key), "np") as file:
            names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
            arrays = {name.removeprefix(prefix): file.get_tensor(name) for name in names}
            return Output(arrays, json.loads(file.metadata()["notes"]))

    def notes(self, key: str) -> dict[str, Any]:
        with safe_open(self._path(key), "np") as file:
            return json.loads(file.metadata()["notes"])

    def _path(self, key: str) -> str:
        return (
            f"{self.root}/v{FORMAT}/{key[:2]}/{key}.safetensors"  # a Path takes as long as a read
        )
