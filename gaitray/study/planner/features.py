"""Which frozen features are computed once and stored."""

from dataclasses import replace

import numpy as np

from gaitray.classifiers import Extractor
from gaitray.study.cohort import Cohort
from gaitray.study.jobs.recipe import Recipe
from gaitray.study.jobs.view import Extract, View

BLOCK = 64  # images in a job


class Features:
    """Clean and occluded images are extracted in fixed blocks, which all splits and tasks share.

    Blocks are stored until the budget is spent; later ones are computed where they are needed.
    """

    def __init__(self, cohort: Cohort, budget: float) -> None:
        self._cohort, self._budget = cohort, budget
        self._jobs: dict[tuple[str, str], Extract] = {}
        self._tested = np.zeros(len(cohort.labels), bool)
        for split in cohort.splits.splits:
            self._tested[split.test] = True

    def attach(self, view: View, extractors: list[Recipe[Extractor]]) -> View:
        if not extractors:
            return view
        parts = [view] if view.restore else self._blocks(view)
        jobs = tuple(self._extract(recipe, part) for recipe in extractors for part in parts)
        return replace(view, extracts=jobs)

    def _blocks(self, view: View) -> list[View]:
        rows, wanted = np.arange(len(self._tested)), view.rows.index
        if view.occlusion and self._tested[wanted].all():  # a gallery need not be occluded
            rows = rows[self._tested]
        starts = np.unique(np.searchsorted(rows, wanted) // BLOCK) * BLOCK
        return [View(self._cohort.rows(rows[at : at + BLOCK]), view.occlusion) for at in starts]

    def _extract(self, recipe: Recipe[Extractor], view: View) -> Extract:
        if (name := (recipe.key, view.key)) not in self._jobs:
            self._budget -= len(view.rows.index) * recipe.model.bytes_per_image()
            title = f"extract {type(recipe.model).__name__.lower()} features"
            self._jobs[name] = Extract(recipe, view, title=title, stored=self._budget >= 0)
        return self._jobs[name]
