"""Things that stand still while the walker passes behind them. Lengths are in body heights."""

from dataclasses import dataclass

import numpy as np

from gaitray.arrays import Array, Images, Masks
from gaitray.images import Walk
from gaitray.images.walks import USUAL_CYCLE
from gaitray.keys import key_names
from gaitray.occlusion.base import require_share
from gaitray.occlusion.frames import FrameOcclusion

STRIDE = 0.8  # covered in a cycle


@key_names("Fence", "cover", "spacing")
@dataclass(frozen=True, kw_only=True)
class Fence(FrameOcclusion):
    """Upright bars along the whole path."""

    family: str = "fence"
    cover: float = 0.6  # the share of the path that is behind a bar
    spacing: float = 0.25  # from one bar to the next

    def __post_init__(self) -> None:
        require_share("cover", self.cover)
        if not 0.02 <= self.spacing <= 10:
            raise ValueError(f"spacing must be from 0.02 to 10 body heights, not {self.spacing}")

    def occlude_frames(self, walk: Walk, rng: np.random.Generator) -> tuple[Images, Masks]:
        columns = (_places(walk) / self.spacing + rng.random()) % 1 < self.cover
        return walk.frames, np.broadcast_to(columns[:, None], walk.frames.shape)


@key_names("Wall", "height", "duration")
@dataclass(frozen=True, kw_only=True)
class Wall(FrameOcclusion):
    """A low wall along one stretch of the path."""

    family: str = "wall"
    height: float = 0.5
    duration: float = 0.5  # the share of the walk for which the walker's centre is behind it

    def __post_init__(self) -> None:
        if not (0 < self.height <= 1 and 0 < self.duration <= 1):
            raise ValueError("height and duration must be above 0 and at most 1 (0.5 is half)")

    def occlude_frames(self, walk: Walk, rng: np.random.Generator) -> tuple[Images, Masks]:
        places, size = _places(walk), walk.frames.shape[1]
        path = places[-1].mean()
        past = places - rng.uniform(0, 1 - self.duration) * path
        columns = (past >= 0) & (past < self.duration * path) | (self.duration == 1)
        rows = np.arange(size) >= round((1 - self.height) * size)
        return walk.frames, rows[:, None] & columns[:, None]


def _places(walk: Walk) -> Array:
    """Says how far along the path each [frame, column] lies, at a steady pace to the left."""
    size = walk.frames.shape[2]
    travelled = STRIDE * walk.times / (walk.cycle or USUAL_CYCLE)
    return travelled[:, None] + (size / 2 - np.arange(0.5, size)) / size
