"""The interface of an occlusion in time, and a walk after one."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from gaitray.arrays import Images, Masks
from gaitray.images import Walk
from gaitray.images.walks import USUAL_CYCLE, even_weights
from gaitray.keys import key_names
from gaitray.occlusion.base import Occlusion, content_rng, hide


@dataclass(frozen=True, eq=False)
class OccludedWalk:
    """What is left of a walk. A blank frame counts as missing, since no tracker would find it."""

    walk: Walk
    masks: Masks  # shaped as its frames: what is known to be hidden

    @cached_property
    def present(self) -> Masks:
        """Which frames show anything. With none, the walk cannot be used."""
        return self.walk.frames.reshape(len(self.masks), -1).max(axis=1) > 0

    def frames(self, fill: Images | None = None) -> Images:
        """Returns the frames present, or else one blank one. Hidden pixels are those of `fill`."""
        frames = self.walk.frames if fill is None else np.where(self.masks, fill, self.walk.frames)
        return frames[self.present] if self.present.any() else frames[:1].copy()

    def gei(self) -> tuple[Images, Masks]:
        """Returns what a GEI model sees, and which pixels are hidden in any frame of that mean."""
        walk, present = self.walk, self.present
        if not present.any():
            return walk.frames[0], np.ones(walk.frames.shape[1:], bool)
        if not present.all():  # the clean walk's weights no longer balance its phases
            walk = replace(walk, weights=present / np.float32(present.sum()))
        return walk.mean(), np.asarray(self.masks[walk.weights > 0].any(axis=0))


@key_names("FrameOcclusion")
@dataclass(frozen=True, kw_only=True)
class FrameOcclusion(Occlusion):
    """An occlusion that changes from frame to frame. The fields are the keys of the study file."""

    reads_frames: ClassVar[bool] = True

    @abstractmethod
    def occlude_frames(self, walk: Walk, rng: np.random.Generator) -> tuple[Images, Masks]:
        """Returns `walk.frames` as a camera would give them, and what is known to be hidden.

        Both are shaped as `walk.frames`, which is read-only. All that is random comes from `rng`.
        """

    def occlude_walk(self, walk: Walk) -> OccludedWalk:
        """Occludes a walk. Seeded by its content, so that it is the same in every split and job."""
        return self._occluded(walk, walk_rng(walk))

    def hidden_part(self, walk: Walk) -> Images:
        """Returns what the frames lose, for the report. One that moves the walker overrides it."""
        return walk.frames - np.minimum(walk.frames, self.occlude_walk(walk).walk.frames)

    def mask(self, image: Images, rng: np.random.Generator) -> Masks:
        """Returns the mask of the mean. GEI restorers train on it, so it is drawn from a GEI."""
        return self._occluded(_standing(image), rng).gei()[1]

    def occlude(self, image: Images) -> Images:
        return self._occluded(_standing(image), content_rng(image)).gei()[0]

    def _occluded(self, walk: Walk, rng: np.random.Generator) -> OccludedWalk:
        frames, masks = self.occlude_frames(walk, rng)
        return checked(walk, frames, masks, f"{type(self).__name__}.occlude_frames")


def walk_rng(walk: Walk) -> np.random.Generator:
    return np.random.default_rng(int(walk.digest, 16))


def checked(walk: Walk, frames: Images, masks: Masks, source: str) -> OccludedWalk:
    """Puts the frames and masks that `source`, which may be a user's code, gave into a walk."""
    shape = walk.frames.shape
    if (frames.dtype, masks.dtype, frames.shape, masks.shape) != (np.uint8, bool, shape, shape):
        raise TypeError(f"{source} must return uint8 frames and bool masks, both shaped {shape}")
    return OccludedWalk(replace(walk, frames=hide(frames, masks)), masks)


def occlude_walk(occlusion: Occlusion, walk: Walk, gei: Images) -> OccludedWalk:
    """Applies any occlusion to frames. One of GEIs hides its region of `gei` in every frame."""
    if isinstance(occlusion, FrameOcclusion):
        return occlusion.occlude_walk(walk)
    masks = np.broadcast_to(occlusion.masks(gei[None]), walk.frames.shape)
    return OccludedWalk(replace(walk, frames=hide(walk.frames, masks)), masks)


def _standing(gei: Images) -> Walk:
    """Makes a walk of two cycles that shows the GEI in every frame."""
    count = 2 * USUAL_CYCLE
    frames = np.broadcast_to(gei, (count, *gei.shape))
    return Walk(frames, np.arange(count), even_weights(count), USUAL_CYCLE)
