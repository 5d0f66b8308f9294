"""The interface of a restorer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from gaitray.arrays import Images, Masks, Weights
from gaitray.keys import key_names
from gaitray.model import Context, Model
from gaitray.occlusion import Occlusion

Restore = Callable[[Images, Masks], Images]


@key_names("Restorer")
@dataclass(frozen=True, kw_only=True)
class Restorer(Model, ABC):
    uses_mask: ClassVar[bool] = True  # False: the restorer must find the occlusion itself
    learns: ClassVar[bool] = True  # False: `fit` ignores its images

    @abstractmethod
    def fit(self, images: Images, occlusions: Sequence[Occlusion], context: Context) -> Restore:
        """Learns from clean `images` to undo `occlusions`: one (specific) or a family (general).

        `context` has the device, and the seed, which must fix the result.
        The result maps occluded images and their masks to restored images of the same size.
        """


@key_names("StorableRestorer")
@dataclass(frozen=True, kw_only=True)
class StorableRestorer(Restorer):
    """A restorer whose fit is a set of arrays, which `predict` keeps for its next call."""

    @abstractmethod
    def learn(self, images: Images, occlusions: Sequence[Occlusion], context: Context) -> Weights:
        """Learns as `Restorer.fit` does, and returns all that it has learned."""

    @abstractmethod
    def load(self, weights: Weights, context: Context) -> Restore:
        """Returns the function that restores with what `learn` returned."""

    def fit(self, images: Images, occlusions: Sequence[Occlusion], context: Context) -> Restore:
        return self.load(self.learn(images, occlusions, context), context)


def is_storable(restorer: Restorer) -> bool:
    """Whether `learn` and `load` stand for its `fit`. A subclass may have replaced that."""
    return type(restorer).fit is StorableRestorer.fit
