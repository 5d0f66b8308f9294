"""A long fit's progress, kept in the store so that an interruption loses little."""

import os
import time

from gaitray.arrays import Weights
from gaitray.errors import InputError
from gaitray.model import Checkpoints
from gaitray.store import Output, Store

_VARIABLE = "GAITRAY_CHECKPOINT_SECONDS"


def checkpoint_seconds() -> float:
    """Returns the time between checkpoints: five minutes, unless the user sets another."""
    try:
        return float(os.environ.get(_VARIABLE, 300))
    except ValueError:
        raise InputError(f"{_VARIABLE} must be a number of seconds.") from None


class StoredCheckpoints(Checkpoints):
    """Keeps one checkpoint of the fit with this key."""

    def __init__(self, store: Store, key: str, device: str, interval: float) -> None:
        self._store, self._key, self._interval = store, f"{key}.checkpoint", interval
        self._kind = device.partition(":")[0]  # each kind has random numbers of its own
        self._start = self._saved = time.monotonic()
        self._exists = False
        self.earlier_seconds = 0.0  # that attempts before this one put into the checkpoint

    def load(self) -> Weights | None:
        if not self._store.has(self._key):
            return None
        self._exists, saved = True, self._store.load(self._key)
        if saved.notes["device"] != self._kind:
            return None
        self.earlier_seconds = self.earlier_seconds or saved.notes["seconds"]
        return saved.arrays

    def due(self) -> bool:
        return time.monotonic() - self._saved >= self._interval

    def save(self, weights: Weights) -> None:
        seconds = self.earlier_seconds + time.monotonic() - self._start
        self._store.save(self._key, Output(weights, {"device": self._kind, "seconds": seconds}))
        self._exists, self._saved = True, time.monotonic()

    def discard(self) -> None:
        """Removes the checkpoint, if this fit has met one."""
        if self._exists:
            self.remove()

    def remove(self) -> None:
        self._store.remove(self._key)
