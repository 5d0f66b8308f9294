"""The interface of a backbone."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gaitray.arrays import Array, Images, Weights
from gaitray.keys import key_names
from gaitray.model import MAX_SIZE, Context, Model

Predictor = Callable[[Array], Array]
_ASSUME_CLASSES = {"fit", "predictor", "prediction", "build_loss", "build_sampler"}


def are_numbers(labels: Array) -> bool:
    return labels.dtype.kind == "f"


@key_names("Extractor")
@dataclass(frozen=True, kw_only=True)
class Extractor(Model, ABC):
    """A fixed function of one image. It learns nothing, so its output is shared by all jobs."""

    @abstractmethod
    def bytes_per_image(self) -> int: ...

    @abstractmethod
    def load(self, context: Context) -> Callable[[Images], Array]: ...


@key_names("Classifier", "balance_classes")
@dataclass(frozen=True, kw_only=True)
class Classifier(Model, ABC):
    """A backbone. Its `inputs` are uint8 images [sample, height, width] at the data's size.

    One that has extractors gets their outputs instead: [sample, extractor, ...].
    """

    regresses: ClassVar[bool] = False  # whether it can learn a number too

    balance_classes: bool = True

    @abstractmethod
    def fit(self, inputs: Array, labels: Array, context: Context) -> Weights:
        """Learns from `inputs` and their `labels` (0 to C-1; each occurs), and returns arrays.

        If it `regresses`, float labels are numbers, with a median of 0 and a deviation of 1.
        `context` has the device, and the seed, which must fix the result.
        """

    @abstractmethod
    def predictor(self, weights: Weights, context: Context) -> Predictor:
        """Returns a function from inputs to probabilities [sample, class], or numbers [sample, 1].

        `weights` are what `fit` returned. `context` has the device.
        """

    def embedder(self, weights: Weights, context: Context) -> Predictor:
        """As `predictor(weights, context)`, but for vectors whose distances match unseen people."""
        return self.predictor(weights, context)

    def takes_numbers(self) -> bool:
        """Whether it `regresses`. A user's subclass that changes how it learns must say so anew."""
        for cls in type(self).__mro__:
            if "regresses" in vars(cls) or cls.__module__.startswith("gaitray."):
                break
            if _ASSUME_CLASSES & vars(cls).keys():
                return False
        return self.regresses

    def check(self, size: int) -> None:
        """Raises InputError if it cannot take images `size` pixels wide. Runs before training."""

    def extractors(self) -> tuple[Extractor, ...]:
        return ()


@key_names("PixelClassifier", "size")
@dataclass(frozen=True, kw_only=True)
class PixelClassifier(Classifier):
    """A classifier of raw pixels."""

    size: int | None = None  # None: the data's size, but at most 64

    def __post_init__(self) -> None:
        self.check_ranges(size=(2, MAX_SIZE))

    def rows(self, images: Images) -> Array:
        """Resizes and flattens the images to bytes [image, pixel]."""
        size = self.size or min(images.shape[-1], 64)
        if images.shape[1:] != (size, size):
            images = np.stack(
                [cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA) for image in images]
            )
        return images.reshape(len(images), size * size)
