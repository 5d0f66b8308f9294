"""What classifiers, restorers and feature extractors have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from gaitray.arrays import Weights


class DivergedError(Exception):
    """Training produced a loss or an output that is not finite."""


@dataclass(frozen=True)
class Context:
    """All that a model knows of the job it runs in."""

    seed: int = 0
    device: str = "cpu"
    pretrained: Weights | None = None  # the contents of `Model.pretrained_file()`
    # Iterative training calls this after every step, with the share done and a function that
    # applies the model as it stands (and leaves training undisturbed). It may raise, to stop.
    report: Callable[[float, Callable[..., Any]], None] = lambda done, apply: None


@dataclass(frozen=True, kw_only=True)
class Model:
    """A method and its settings. The fields are the keys of the study file.

    `__post_init__` raises ValueError for a setting out of range. Modules that define a model
    import torch and scikit-learn inside functions, so that planning a study stays quick.
    """

    version: ClassVar[int] = 1  # raise it when a change to the code changes results
    uses_gpu: ClassVar[bool] = False

    def pretrained_file(self) -> Path | None:
        """The safetensors file to start from, downloaded if need be. Runs in the driver."""
        return None
