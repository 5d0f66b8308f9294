"""The interface of a restorer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from gaitray.arrays import Images, Masks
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
