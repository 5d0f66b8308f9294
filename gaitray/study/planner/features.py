"""Which frozen features are computed once and stored."""

from dataclasses import replace

import numpy as np

from gaitray.arrays import Array
from gaitray.classifiers import Extractor
from gaitray.study.cohort import Cohort
from gaitray.study.jobs.recipe import Recipe
from gaitray.study.jobs.view import Extract, View

BLOCK = 64  # images in a job


class Features:
    """Clean and occluded images are extracted in fixed blocks, which all splits share.

    Blocks are stored until the budget is spent; later ones are computed where they are needed.
    """

    def __init__(self, cohort: Cohort, budget: float) -> None:
        self._cohort, self._budget = cohort, budget
        self._jobs: dict[tuple[str, str], Extract] = {}
        # Rows that are never tested get blocks of their own, so that they are never occluded.
        tested = np.zeros(len(cohort.labels), bool)
        for split in cohort.splits.splits:
            tested[split.test] = True
        self._block = (
            np.where(tested, tested.cumsum(), (~tested).cumsum()) - 1
        ) // BLOCK * 2 + tested

    def attach(self, view: View, extractors: list[Recipe[Extractor]]) -> View:
        if not extractors:
            return view
        parts = (
            [view]
            if view.restore
            else [
                View(self._cohort.rows(rows), view.occlusion)
                for rows in self._blocks(view.rows.index)
            ]
        )
        jobs = tuple(self._extract(recipe, part) for recipe in extractors for part in parts)
        return replace(view, extracts=jobs)

    def _blocks(self, rows: Array) -> list[Array]:
        return [np.flatnonzero(self._block == number) for number in np.unique(self._block[rows])]

    def _extract(self, recipe: Recipe[Extractor], view: View) -> Extract:
        if (name := (recipe.key, view.key)) not in self._jobs:
            self._budget -= len(view.rows.index) * recipe.model.bytes_per_image()
            title = f"extract {type(recipe.model).__name__.lower()} features"
            self._jobs[name] = Extract(recipe, view, title=title, stored=self._budget >= 0)
        return self._jobs[name]
