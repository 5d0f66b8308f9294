"""Stops a candidate's training at a rung, and keeps its state so that it can go on from there."""

from collections.abc import Callable
from typing import Any

from gaitray.arrays import Weights
from gaitray.jobs.checkpoints import StoredCheckpoints
from gaitray.model import Checkpoints
from gaitray.search.scores import Score


class PausedError(BaseException):
    """Leaves a model's `fit`, past any `except Exception` of its own."""


class Pausing(Checkpoints):
    """Makes a checkpoint due once the rung is reached. A model that keeps none starts again."""

    def __init__(
        self, own: StoredCheckpoints, earlier: StoredCheckpoints | None, share: float
    ) -> None:
        self._own, self._earlier, self._share = own, earlier, share
        self._state: Weights | None = None
        self.score: Score | None = None  # at the rung
        self.done, self.resumed = 0.0, False

    def reporter(self, report: Callable, scorer: Callable[[Any], Score]) -> Callable:
        """Wraps a context's `report`, to score the model when it reaches the rung."""

        def watch(done: float, apply: Any) -> None:
            if self.score:
                raise PausedError
            report(min(done / self._share, 1), apply)  # a step may pass the rung
            self.done = done
            if self._share - 1e-9 <= done < 1 and self._share < 1:
                self.score = scorer(apply)

        return watch

    def load(self) -> Weights | None:
        state = self._own.load() or (self._earlier.load() if self._earlier else None)
        self.resumed = state is not None
        return state

    def due(self) -> bool:
        return bool(self.score) or self._own.due()

    def save(self, weights: Weights) -> None:
        if self.score:
            self._state = weights
            raise PausedError
        self._own.save(weights)

    def finish(self) -> None:
        """Stores the paused state. Call it after the result is stored, or a retry would overrun."""
        if self._state:
            self._own.save(self._state)
        else:
            self._own.discard()
        if self._earlier:
            self._earlier.discard()
