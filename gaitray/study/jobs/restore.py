"""Fit a restorer on some images and restore others."""

from dataclasses import dataclass

import numpy as np

from gaitray.arrays import Array, Images, Masks
from gaitray.occlusion import Occlusion, hide
from gaitray.restorers import Restorer, quality
from gaitray.study.jobs.base import Job, Rows, Workshop
from gaitray.study.jobs.recipe import Recipe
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
        context = shop.context(self.key, self.recipe.pretrained)
        restorer = self.recipe.resolve(shop)
        restore = restorer.fit(shop.images[self.train.index], self.occlusions, context)
        clean = shop.images[self.targets.index]
        arrays = {}
        for number, occlusion in enumerate(self.occlusions):
            masks = self._masks(shop, occlusion, clean)
            restored = restore(hide(clean, masks), masks)
            if restored.shape != clean.shape or restored.dtype != np.uint8:
                raise TypeError(f"a restorer must return uint8 images shaped {clean.shape}")
            arrays[f"{number}/images"] = restored
            if self.measured:
                arrays |= _filed(number, quality(clean, restored, masks))
        return Output(arrays)

    def _masks(self, shop: Workshop, occlusion: Occlusion, images: Images) -> Masks:
        return occlusion.masks(images)


class RestoreAsGiven(Restore):
    """For images that came occluded, so that nothing more is hidden."""

    def _masks(self, shop: Workshop, occlusion: Occlusion, images: Images) -> Masks:
        """What is blank, within the region that this occlusion usually hides."""
        usual = occlusion.masks(shop.images[self.train.index]).mean(0) > 0.25
        return usual & (images == 0)


@dataclass(frozen=True, eq=False)
class Measure(Job):
    """The quality of occluded images left as they are: the reference for every restorer."""

    kind = "measure"
    is_light = True

    occlusion: Occlusion
    targets: Rows

    def run(self, shop: Workshop) -> Output:
        clean = shop.images[self.targets.index]
        masks = self.occlusion.masks(clean)
        return Output(_filed(0, quality(clean, hide(clean, masks), masks)))


def _filed(number: int, measures: dict[str, Array]) -> dict[str, Array]:
    return {f"{number}/quality/{name}": values for name, values in measures.items()}
