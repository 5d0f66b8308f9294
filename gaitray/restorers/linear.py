"""Ridge regression from the visible pixels to the hidden ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gaitray.arrays import Images
from gaitray.images import resize
from gaitray.keys import key_names
from gaitray.model import Context
from gaitray.occlusion import Occlusion
from gaitray.restorers.base import Restore, Restorer
from gaitray.restorers.rehearsal import at_most, folds, masks_in_turn, shrink
from gaitray.restorers.subspace import Subspace

PENALTIES = tuple(4.0**power for power in range(8))
TUNING_IMAGES = 1024
TUNING_SIZE = 64
PROBES_PER_FOLD = 32


@key_names("Linear", "rank", "penalty")
@dataclass(frozen=True, kw_only=True)
class Linear(Restorer):
    """Solves a ridge regression for each mask, on the training images' principal components."""

    rank: int = 256  # components kept; the regression is exact for up to this many images
    penalty: float | None = None  # squared grey levels; by default chosen by cross-validation

    def __post_init__(self) -> None:
        self.check_ranges(rank=(1, 4096), penalty=(0.01, 1e9))

    def fit(self, images: Images, occlusions: Sequence[Occlusion], context: Context) -> Restore:
        penalty = self.penalty or self._choose_penalty(images, occlusions)
        return partial(Subspace.of(images, self.rank).complete, penalty=penalty)

    def _choose_penalty(self, images: Images, occlusions: Sequence[Occlusion]) -> float:
        images = at_most(TUNING_IMAGES, images)
        size = min(TUNING_SIZE, images.shape[-1])
        errors = np.zeros(len(PENALTIES))
        for rest, held in folds(len(images)):
            subspace = Subspace.of(resize(images[rest], size), self.rank)
            probes = at_most(PROBES_PER_FOLD, images[held])
            masks = shrink(masks_in_turn(probes, occlusions, first=held[0]), size)
            probes = resize(probes, size)
            for index, penalty in enumerate(PENALTIES):
                restored = subspace.complete(probes, masks, penalty)
                errors[index] += np.square(restored - probes.astype(float)).sum()
        # More pixels over the same body repeat the same evidence.
        return PENALTIES[errors.argmin()] * (images.shape[-1] / size) ** 2
