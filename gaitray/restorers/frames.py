"""The interface of a restorer that uses a walk's other frames."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from gaitray.arrays import Array, Images, Masks
from gaitray.keys import key_names
from gaitray.occlusion.frames import OccludedWalk, checked
from gaitray.restorers.linear import Linear


@key_names("FrameRestorer")
@dataclass(frozen=True, kw_only=True)
class FrameRestorer(Linear):
    """Restores a walk from itself. `fit` gives the GEI restorer that fills what is left."""

    reads_frames: ClassVar[bool] = True

    @abstractmethod
    def restore_frames(self, frames: Images, masks: Masks, times: Array) -> tuple[Images, Masks]:
        """Returns the restored frames, and which of their pixels are still unknown.

        `frames` [frame, size, size] are occluded, and 0 where `masks` say that they are hidden.
        `times` counts frames from the first. The same walk must always give the same result.
        """

    def restore_walk(self, occluded: OccludedWalk) -> OccludedWalk:
        """Applies `restore_frames`, which is told nothing of the clean walk, not even its cycle."""
        walk = occluded.walk
        frames, masks = self.restore_frames(walk.frames, occluded.masks, walk.times)
        return checked(walk, frames, masks, f"{type(self).__name__}.restore_frames")
