"""Fit a restorer on some images and restore others."""

from dataclasses import dataclass

import numpy as np

from gaitray.arrays import Array, Masks
from gaitray.occlusion import Occlusion, hide
from gaitray.restorers import Restorer, quality
from gaitray.study.jobs.base import Job, Rows, Workshop
from gaitray.study.jobs.recipe import Recipe
from gaitray.study.keys import digest
from gaitray.study.store import Output


@dataclass(frozen=True, eq=False)
class Restore(Job):
    """Stores `<n>/images` and `<n>/quality/...` for its nth occlusion.

    A general restorer restores its whole family at once, so its weights need not be kept.
    """

    kind = "restore"

    recipe: Recipe[Restorer]
    occlusions: tuple[Occlusion, ...]
    train: Rows
    targets: Rows
    seed: tuple[int, int]
    measured: bool = True

    @property
    def uses_gpu(self) -> bool:
        return self.recipe.model.uses_gpu

    def run(self, shop: Workshop) -> Output:
        context = shop.context(self._seed_key, self.recipe.pretrained)
        restorer = self.recipe.resolve(shop)
        restore = shop.timed(restorer.fit, shop.images[self.train.index], self.occlusions, context)
        clean = shop.images[self.targets.index]
        arrays = {}
        for number, occlusion in enumerate(self.occlusions):
            masks = self._masks(shop, occlusion)
            restored = shop.timed(restore, hide(clean, masks), masks)
            if restored.shape != clean.shape or restored.dtype != np.uint8:
                raise TypeError(f"a restorer must return uint8 images shaped {clean.shape}")
            arrays[f"{number}/images"] = restored
            if self.measured:
                arrays |= _filed(number, quality(clean, restored, masks))
        return Output(arrays)

    @property
    def _seed_key(self) -> str:
        return self.key

    def _masks(self, shop: Workshop, occlusion: Occlusion) -> Masks:
        return shop.masks(occlusion, self.targets)


@dataclass(frozen=True, eq=False)
class RestoreNew(Restore):
    """For GEIs from outside the study. However they are grouped, the restorer is the same."""

    occluded: bool = False  # they came so, and nothing more is hidden

    @property
    def _seed_key(self) -> str:
        return digest([self.recipe, self.occlusions, self.train, self.seed])

    def _masks(self, shop: Workshop, occlusion: Occlusion) -> Masks:
        if not self.occluded:
            return super()._masks(shop, occlusion)
        # A blank pixel counts as hidden if, among the study's GEIs, that is often why it is blank.
        hidden = shop.masks(occlusion, self.train)
        blank = hidden | (shop.images[self.train.index] == 0)
        return (4 * hidden.sum(0) > blank.sum(0)) & (shop.images[self.targets.index] == 0)


@dataclass(frozen=True, eq=False)
class Measure(Job):
    """The quality of occluded images left as they are: the reference for every restorer."""

    kind = "measure"
    is_light = True

    occlusion: Occlusion
    targets: Rows

    def run(self, shop: Workshop) -> Output:
        clean = shop.images[self.targets.index]
        masks = shop.masks(self.occlusion, self.targets)
        return Output(_filed(0, quality(clean, hide(clean, masks), masks)))


def _filed(number: int, measures: dict[str, Array]) -> dict[str, Array]:
    return {f"{number}/quality/{name}": values for name, values in measures.items()}
