"""The one way in which jobs reach pixels."""

from typing import NamedTuple

import numpy as np

from gaitray.arrays import Array, Images, Masks
from gaitray.images import Walk
from gaitray.jobs.base import Rows
from gaitray.occlusion import Occlusion, hide
from gaitray.occlusion.frames import OccludedWalk, occlude_walk
from gaitray.restorers import FrameRestorer, Restorer

KEPT_MASK_BYTES = 2**27  # in each worker, and as much again for the GEIs of occluded walks


class _Mean(NamedTuple):
    image: Images
    mask: Masks
    missed: bool


class Samples:
    """A study's GEIs or single frames, and each one's walk if the study reads frames.

    In a worker the pixels are a read-only map of the node's one copy, in Ray's shared memory.
    Each method copies only the rows that it is asked for.
    """

    def __init__(self, images: Images, walks: tuple[Walk, ...] = ()) -> None:
        self._images, self._walks = images, walks
        self._means: list[tuple[Occlusion, dict[int, _Mean]]] = []
        self._masks: list[tuple[Occlusion, Array, Array]] = []  # the rows known, and their bits

    def __len__(self) -> int:
        return len(self._images)

    def images(self, rows: Rows, occlusion: Occlusion | None = None) -> Images:
        if occlusion and occlusion.reads_frames:
            return np.array([mean.image for mean in self._means_of(rows, occlusion)])
        clean = self._images[rows.index]
        return hide(clean, self.masks(rows, occlusion)) if occlusion else clean

    def masks(self, rows: Rows, occlusion: Occlusion) -> Masks:
        """Returns what the occlusion hides. Each mask is drawn once, if memory allows."""
        if occlusion.reads_frames:
            return np.array([mean.mask for mean in self._means_of(rows, occlusion)])
        count, height, width = self._images.shape
        kept = next((entry for entry in self._masks if entry[0] == occlusion), None)
        if kept is None:
            if (len(self._masks) + 1) * self._images.size > 8 * KEPT_MASK_BYTES:
                return occlusion.masks(self.images(rows))
            blank = np.zeros((count, height, -(-width // 8)), np.uint8)
            self._masks.append(kept := (occlusion, np.zeros(count, bool), blank))
        _, known, bits = kept
        if len(new := rows.index[~known[rows.index]]):
            bits[new] = np.packbits(occlusion.masks(self._images[new]), axis=2)
            known[new] = True
        return np.unpackbits(bits[rows.index], axis=2, count=width).view(bool)

    def affected(self, rows: Rows, occlusion: Occlusion) -> Masks:
        """Returns what the occlusion hides, and what it changes without a known mask."""
        masks = self.masks(rows, occlusion)
        if not occlusion.reads_frames:
            return masks
        change = self.images(rows, occlusion).astype(np.int16) - self.images(rows)
        return masks | (np.abs(change) > 1)  # means round differently

    def missed(self, rows: Rows, occlusion: Occlusion) -> Masks:
        """Tells which walks the occlusion leaves nothing of."""
        return np.array([mean.missed for mean in self._means_of(rows, occlusion)], bool)

    def frames(self, row: int) -> Images:
        return self._walks[row].frames

    def walk(
        self, row: int, occlusion: Occlusion, restorer: Restorer | None = None
    ) -> OccludedWalk:
        """Returns an occluded walk, with what a restorer of frames can give back."""
        walk = occlude_walk(occlusion, self._walks[row], self._images[row])
        return restorer.restore_walk(walk) if isinstance(restorer, FrameRestorer) else walk

    def to_restore(
        self, rows: Rows, occlusion: Occlusion, restorer: Restorer
    ) -> tuple[Images, Masks]:
        """Returns the GEIs and masks for the function that the restorer's `fit` gave."""
        if restorer.reads_frames:
            means = [self.walk(row, occlusion, restorer).gei() for row in rows.index]
            images, masks = map(np.array, zip(*means, strict=True))
        else:
            images, masks = self.images(rows, occlusion), self.masks(rows, occlusion)
        if occlusion.reads_frames and not restorer.uses_mask:  # it takes the dimmed pixels too
            masks = np.zeros_like(masks)
        return hide(images, masks), masks

    def _means_of(self, rows: Rows, occlusion: Occlusion) -> list[_Mean]:
        """Averages each occluded walk once, if memory allows."""
        known = next((means for kept, means in self._means if kept == occlusion), None)
        if known is None:
            self._means.append((occlusion, known := {}))
        room = KEPT_MASK_BYTES // (2 * self._images[0].size) - sum(len(m) for _, m in self._means)
        found = []
        for row in rows.index.tolist():
            if (mean := known.get(row)) is None:
                walk = self.walk(row, occlusion)
                image, mask = walk.gei()
                mean = _Mean(image.copy(), mask, not walk.present.any())
                if (room := room - 1) >= 0:
                    known[row] = mean
            found.append(mean)
        return found
