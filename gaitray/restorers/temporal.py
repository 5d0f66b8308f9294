"""Hidden pixels from the frames that show them, at the same phase of the gait cycle."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gaitray.arrays import Array, Images, Masks
from gaitray.keys import key_names
from gaitray.restorers.frames import FrameRestorer

_MERGED = 1.3  # times the usual area: such a silhouette holds a second person


@key_names("Temporal", "tolerance")
@dataclass(frozen=True, kw_only=True)
class Temporal(FrameRestorer):
    """Averages each pixel over the frames that show it, favouring those in the same phase.

    The phases come from the occluded walk: two frames share one if, that far apart in time, the
    visible pixels repeat. That needs no whole cycle, and follows a limp or a frontal view.
    """

    deterministic: ClassVar[bool] = True

    tolerance: float = 0.1  # for other phases; a large one gives each pixel's plain mean

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ranges(tolerance=(0.03, 1000))

    def restore_frames(self, frames: Images, masks: Masks, times: Array) -> tuple[Images, Masks]:
        pixels, hidden = frames.reshape(len(frames), -1), masks.reshape(len(frames), -1)
        hidden = hidden | _merged(pixels, hidden)[:, None]
        body = np.flatnonzero(pixels.max(axis=0))  # elsewhere every frame that shows it is black
        shown = (~hidden[:, body]).astype(np.float32)
        values = pixels[:, body] * shown
        weights = np.exp(_unlikeness(values, shown, times) / -self.tolerance, dtype=np.float32)
        guess = weights @ values / (weights @ shown).clip(min=1e-35)
        restored = pixels.copy()
        restored[:, body] = np.rint(values + (1 - shown) * guess)
        unknown = np.broadcast_to(hidden.all(axis=0), pixels.shape)
        return restored.reshape(frames.shape), unknown.reshape(frames.shape)


def _merged(pixels: Images, hidden: Masks) -> Array:
    """Finds the frames that are far fuller than is usual among those with nothing hidden."""
    areas, whole = pixels.sum(axis=1, dtype=np.uint32), np.asarray(~hidden.any(axis=1))
    return whole & (areas > _MERGED * np.median(areas[whole])) if whole.any() else whole


def _unlikeness(values: Array, shown: Array, times: Array) -> Array:
    """Measures [frame, frame] how much frames so far apart differ: 0 if alike, 1 if unrelated."""
    centred = values - shown * values.sum(axis=0) / shown.sum(axis=0).clip(min=1)
    lags = np.abs(times[:, None] - times)
    agreement = np.bincount(lags.ravel(), (centred @ centred.T).ravel())
    variation = np.bincount(lags.ravel(), (centred**2 @ shown.T).ravel())
    # A lag at which few pixels are shown twice says little, so it tends to "unrelated".
    return (1 - agreement / (variation + variation[0] / 50 + 1))[lags]
