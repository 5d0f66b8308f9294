"""The interface of a backbone."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from gaitray.arrays import Array, Images, Weights
from gaitray.keys import key_names
from gaitray.model import Context, Model

Predictor = Callable[[Array], Array]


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
    """Inputs are uint8 images [sample, height, width] at the data's size.

    A classifier that has extractors gets their outputs instead: [sample, extractor, ...].
    """

    balance_classes: bool = True

    @abstractmethod
    def fit(self, inputs: Array, labels: Array, context: Context) -> Weights:
        """Labels are 0 to C-1, and each occurs. The same seed gives the same weights."""

    @abstractmethod
    def predictor(self, weights: Weights, context: Context) -> Predictor:
        """A function from inputs to probabilities [sample, class]."""

    def embedder(self, weights: Weights, context: Context) -> Predictor:
        """A function from inputs to vectors, whose distances match people unseen in training."""
        return self.predictor(weights, context)

    def check(self, size: int) -> None:
        """Raises InputError if it cannot take data of this size. Runs before anything trains."""

    def extractors(self) -> tuple[Extractor, ...]:
        return ()
