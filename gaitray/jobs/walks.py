"""The inputs of a sequence model: walks whose frames are made only when they are asked for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from gaitray.arrays import Images

KEPT_BYTES = 2**29


class LazyWalks(Sequence[Images]):
    """Clean walks are views of the node's one copy. Treated ones are kept while memory allows."""

    def __init__(self, makers: Iterable[Callable[[], Images]]) -> None:
        self.makers = list(makers)
        self._kept: dict[int, Images] = {}
        self._bytes = 0

    def __len__(self) -> int:
        return len(self.makers)

    def __iter__(self) -> Iterator[Images]:
        return (make() for make in self.makers)  # one pass gains nothing from keeping them

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return LazyWalks(self.makers[index])
        if index in self._kept:
            return self._kept[index]
        frames = self.makers[index]()
        if frames.flags.writeable and self._bytes < KEPT_BYTES:  # so not a view of the data
            frames.flags.writeable = False
            self._kept[index], self._bytes = frames, self._bytes + frames.nbytes
        return frames


def concatenate(parts: list[Any]) -> Any:
    """Joins a model's inputs, be they arrays or walks."""
    if isinstance(parts[0], LazyWalks):
        return LazyWalks(make for part in parts for make in part.makers)
    return np.concatenate(parts)
