"""What classifiers, restorers and feature extractors have in common."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from gaitray.arrays import Weights
from gaitray.errors import InputError
from gaitray.keys import key_names

MAX_SIZE = 1024  # pixels
WRAPPERS = re.compile(r"^(module\.|_orig_mod\.)+")  # what DataParallel and torch.compile add


class DivergedError(Exception):
    """Training produced a loss or an output that is not finite."""


class Checkpoints:
    """Where a long fit keeps its progress. This default keeps nothing; a job's uses the store."""

    def load(self) -> Weights | None:
        """Returns what this fit saved last, if it was interrupted."""
        return None

    def due(self) -> bool:
        """Whether it is time to save. Asked after every step, so it must be quick."""
        return False

    def save(self, weights: Weights) -> None:
        """Replaces the checkpoint with `weights`, all or nothing."""


@dataclass(frozen=True)
class Context:
    """All that a model knows of the job it runs in."""

    seed: int = 0
    device: str = "cpu"
    pretrained: Weights | None = None  # the contents of `Model.pretrained_file()`
    # Iterative training calls this after every step, with the share done and a function that
    # applies the model as it stands (and leaves training undisturbed). It may raise, to stop.
    report: Callable[[float, Callable[..., Any]], None] = lambda done, apply: None
    tell: Callable[[str], None] = warnings.warn  # for a sentence that the user should read
    checkpoints: Checkpoints = field(default_factory=Checkpoints)  # of one fit, and no other
    # Takes a point of a training curve: its name, the step and the value.
    log: Callable[[str, int, float], None] = lambda name, step, value: None


@key_names("Model")
@dataclass(frozen=True, kw_only=True)
class Model:
    """A method and its settings. The fields are the keys of the study file.

    `__post_init__` raises ValueError for a setting out of range. Modules that define a model
    import torch and scikit-learn inside functions, so that planning a study stays quick.
    """

    version: ClassVar[int] = 1  # raise it when a change to the code changes results
    uses_gpu: ClassVar[bool] = False
    # True if the seed changes nothing, so one fit stands for all seeds. Subclasses must repeat it.
    deterministic: ClassVar[bool] = False
    reads_frames: ClassVar[bool] = False  # True: it takes a walk's frames, and not its GEI

    def pretrained_file(self) -> Path | None:
        """Returns the safetensors file to start from, downloaded if need be. Runs in the driver."""
        return None

    def check_ranges(self, **ranges: tuple[float, float]) -> None:
        """Raises ValueError unless each setting in `ranges` is None or within its (low, high)."""
        for name, (low, high) in ranges.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise ValueError(f"{name} must be between {low:g} and {high:g}, not {value}")


def is_random(model: Model) -> bool:
    """Whether the seed may change the model. A subclass may have added randomness to its base."""
    return not ("deterministic" in vars(type(model)) and model.deterministic)


def is_wrapped(path: Path) -> bool:
    """Whether a safetensors file's names have a wrapper's prefix."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "np") as file:
            return any(map(WRAPPERS.match, file.keys()))
    except (OSError, SafetensorError):  # `read_pretrained` explains
        return False


def read_pretrained(path: Path) -> Weights:
    """Reads a safetensors file. NumPy has no bfloat16, so that becomes float32."""
    import torch
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        return {
            name: (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()
            for name, tensor in load_file(path).items()
        }
    except (OSError, SafetensorError, TypeError) as error:
        raise InputError(
            f"{path}: cannot read these weights ({error}). "
            "Use safetensors in float32, float16 or bfloat16; pickles (.pt) are never opened."
        ) from error
