"""Samples as a classifier sees them: clean, occluded or restored, as images or as features."""

from dataclasses import dataclass, field

import numpy as np

from gaitray.arrays import Array, Images
from gaitray.classifiers import Classifier, Extractor
from gaitray.occlusion import Occlusion, hide
from gaitray.study.jobs.base import Job, Rows, Workshop
from gaitray.study.jobs.recipe import Recipe
from gaitray.study.jobs.restore import Restore
from gaitray.study.keys import Keyed
from gaitray.study.store import Output


@dataclass(frozen=True, eq=False)
class View(Keyed):
    rows: Rows
    occlusion: Occlusion | None = None
    restore: Restore | None = None
    # Stored features that cover these rows. Those not here are computed on the spot.
    extracts: tuple["Extract", ...] = field(default=(), compare=False)

    def images(self, shop: Workshop) -> Images:
        if self.restore:
            number = self.restore.occlusions.index(self.occlusion)
            restored = shop.store.load(self.restore.key, f"{number}/images").arrays[""]
            return restored[np.searchsorted(self.restore.targets.index, self.rows.index)]
        clean = shop.images[self.rows.index]
        return hide(clean, shop.masks(self.occlusion, self.rows)) if self.occlusion else clean

    def inputs(self, shop: Workshop, model: Classifier, pretrained: str | None) -> Array:
        if not model.extractors():
            return self.images(shop)
        return np.stack([self._features(shop, e, pretrained) for e in model.extractors()], axis=1)

    def _features(self, shop: Workshop, extractor: Extractor, pretrained: str | None) -> Array:
        blocks = [block for block in self.extracts if block.recipe.model == extractor]
        if not blocks:
            extract = shop.timed(extractor.load, shop.context(self.key, pretrained))
            return shop.timed(extract, self.images(shop))
        rows, parts, member = [], [], np.zeros(len(shop.images), bool)
        member[self.rows.index] = True
        for block in blocks:
            wanted = member[block.view.rows.index]
            rows.append(block.view.rows.index[wanted])
            parts.append(shop.output(block).arrays["features"][wanted])
        return np.concatenate(parts)[np.argsort(np.concatenate(rows))]


@dataclass(frozen=True, eq=False)
class Extract(Job):
    kind = "extract"

    recipe: Recipe[Extractor]
    view: View

    @property
    def uses_gpu(self) -> bool:
        return self.recipe.model.uses_gpu

    def run(self, shop: Workshop) -> Output:
        context = shop.context(self.recipe.key, self.recipe.pretrained)
        extract = shop.recent(self.recipe.key, lambda: shop.timed(self.recipe.model.load, context))
        return Output({"features": shop.timed(extract, self.view.images(shop))})
