"""Ways in which a tracker fails: it merges two walkers, frames part of one, or loses them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gaitray.arrays import Images, Masks
from gaitray.images import Walk
from gaitray.images.alignment import realign
from gaitray.images.walks import USUAL_CYCLE
from gaitray.keys import key_names
from gaitray.occlusion.base import require_share
from gaitray.occlusion.frames import FrameOcclusion, walk_rng

_REACH = 0.35  # body heights between two walkers' centres when they begin to touch


@key_names("Crowd", "duration")
@dataclass(frozen=True, kw_only=True)
class Crowd(FrameOcclusion):
    """Someone crosses the other way, and the two silhouettes are aligned as one.

    The passer-by is drawn, so no subject's silhouette ever enters another's walk.
    """

    family: str = "crowd"
    duration: float = 0.3  # the share of the walk that the crossing takes

    def __post_init__(self) -> None:
        require_share("duration", self.duration)

    def occlude_frames(self, walk: Walk, rng: np.random.Generator) -> tuple[Images, Masks]:
        frames, size = walk.frames.copy(), walk.frames.shape[1]
        for index, both in self._passer_by(walk, rng):
            both[:, size:-size] |= frames[index]
            frames[index] = realign(both, size)
        return frames, np.zeros(frames.shape, bool)

    def hidden_part(self, walk: Walk) -> Images:
        covered, size = np.zeros_like(walk.frames), walk.frames.shape[1]
        for index, other in self._passer_by(walk, walk_rng(walk)):
            covered[index] = np.minimum(walk.frames[index], other[:, size:-size])
        return covered

    def _passer_by(self, walk: Walk, rng: np.random.Generator) -> Iterator[tuple[int, Images]]:
        """Yields each frame of the crossing, and the other walker in a picture thrice as wide."""
        from gaitray.data.walker import Body, silhouette

        size = walk.frames.shape[1]
        body = Body(limbs=rng.uniform(0.9, 1.2), stride=rng.uniform(0.85, 1.1))
        tall, phase = round(size * rng.uniform(0.88, 1)), rng.random()
        start = rng.uniform(0, 1 - self.duration)
        crossed = ((walk.times + 0.5) / (walk.times[-1] + 1) - start) / self.duration
        for index in np.flatnonzero((crossed >= 0) & (crossed < 1)):
            other = silhouette(body, phase + walk.times[index] / USUAL_CYCLE, tall)[:, ::-1]
            left = round(size * (1.5 + _REACH * (2 * crossed[index] - 1)) - tall / 2)
            picture = np.zeros((size, 3 * size), np.uint8)
            picture[-tall:, left : left + tall] = other
            yield int(index), picture


@key_names("Crop", "top", "bottom")
@dataclass(frozen=True, kw_only=True)
class Crop(FrameOcclusion):
    """A share of the body is cut off, and the rest is aligned at full height."""

    family: str = "crop"
    top: float = 0.0
    bottom: float | None = None  # unset: 0.4, or nothing if `top` is given

    def __post_init__(self) -> None:
        if self.bottom is None:
            object.__setattr__(self, "bottom", 0.0 if self.top else 0.4)
        shares = self.top, self.bottom or 0
        if min(shares) < 0 or not 0 < sum(shares) < 1:
            raise ValueError("top and bottom must together be above 0 and below 1 (0.2 is a fifth)")

    def occlude_frames(self, walk: Walk, rng: np.random.Generator) -> tuple[Images, Masks]:
        size = walk.frames.shape[1]
        frames = np.array([realign(frame[self._kept(size)], size) for frame in walk.frames])
        return frames, np.zeros(frames.shape, bool)

    def hidden_part(self, walk: Walk) -> Images:
        cut = walk.frames.copy()
        cut[:, self._kept(cut.shape[1])] = 0
        return cut

    def _kept(self, size: int) -> slice:
        return slice(round(self.top * size), size - round((self.bottom or 0) * size))


@key_names("Gaps", "share", "length")
@dataclass(frozen=True, kw_only=True)
class Gaps(FrameOcclusion):
    """Runs of frames are missing."""

    family: str = "gaps"
    share: float = 0.5  # of the walk's frames
    length: int = 8  # frames in a run, roughly

    def __post_init__(self) -> None:
        require_share("share", self.share)
        if self.length < 1:
            raise ValueError(f"length must be at least 1 frame, not {self.length}")

    def occlude_frames(self, walk: Walk, rng: np.random.Generator) -> tuple[Images, Masks]:
        lost = round(self.share * len(walk.frames))
        kept = len(walk.frames) - lost
        runs = min(max(round(lost / self.length), 1), kept + 1)
        # Each run goes into a different place among the frames kept.
        places = rng.choice(kept + 1, runs, replace=False)[np.arange(lost) % runs]
        missing = np.insert(np.zeros(kept, bool), places, True)
        return walk.frames, np.broadcast_to(missing[:, None, None], walk.frames.shape)
