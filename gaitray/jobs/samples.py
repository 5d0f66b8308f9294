"""The one way in which jobs reach pixels."""

import numpy as np

from gaitray.arrays import Array, Images, Masks
from gaitray.jobs.base import Rows
from gaitray.occlusion import Occlusion, hide

KEPT_MASK_BYTES = 2**27  # in each worker


class Samples:
    """A study's GEIs or single frames.

    In a worker the pixels are a read-only map of the node's one copy, in Ray's shared memory.
    Each method copies only the rows that it is asked for.
    """

    def __init__(self, images: Images) -> None:
        self._images = images
        self._masks: list[tuple[Occlusion, Array, Array]] = []  # the rows known, and their bits

    def __len__(self) -> int:
        return len(self._images)

    def images(self, rows: Rows, occlusion: Occlusion | None = None) -> Images:
        clean = self._images[rows.index]
        return hide(clean, self.masks(rows, occlusion)) if occlusion else clean

    def masks(self, rows: Rows, occlusion: Occlusion) -> Masks:
        """Returns what the occlusion hides. Each mask is drawn once, if memory allows."""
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
