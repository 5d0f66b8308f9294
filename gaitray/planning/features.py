"""Which frozen features are computed once and stored."""

from dataclasses import replace

import numpy as np

from gaitray.classifiers import Extractor
from gaitray.jobs.inputs import Extract, Inputs
from gaitray.jobs.model_spec import ModelSpec
from gaitray.planning.cohort import Cohort

BLOCK = 64  # images in a job


class Features:
    """Clean and occluded images are extracted in fixed blocks, which all splits and tasks share.

    Blocks are stored until the budget is spent; later ones are computed where they are needed.
    With no budget at all nothing is shared, so only the images that are wanted are extracted.
    """

    def __init__(self, cohort: Cohort, budget: float) -> None:
        self._cohort, self._budget = cohort, budget
        self._shares = budget > 0
        self._jobs: dict[tuple[str, str], Extract] = {}
        self._tested = np.zeros(len(cohort.labels), bool)
        for split in cohort.splits.splits:
            self._tested[split.test] = True

    def attach(self, inputs: Inputs, extractors: list[ModelSpec[Extractor]]) -> Inputs:
        if not extractors:
            return inputs
        parts = self._blocks(inputs) if self._shares and not inputs.restore else [inputs]
        jobs = tuple(self._extract(spec, part) for spec in extractors for part in parts)
        return replace(inputs, extracts=jobs)

    def _blocks(self, inputs: Inputs) -> list[Inputs]:
        rows, wanted = np.arange(len(self._tested)), inputs.rows.index
        if inputs.occlusion and self._tested[wanted].all():  # a gallery need not be occluded
            rows = rows[self._tested]
        starts = np.unique(np.searchsorted(rows, wanted) // BLOCK) * BLOCK
        return [Inputs(self._cohort.rows(rows[at : at + BLOCK]), inputs.occlusion) for at in starts]

    def _extract(self, spec: ModelSpec[Extractor], inputs: Inputs) -> Extract:
        if (name := (spec.key, inputs.key)) not in self._jobs:
            self._budget -= len(inputs.rows.index) * spec.model.bytes_per_image()
            title = f"extract {type(spec.model).__name__.lower()} features"
            self._jobs[name] = Extract(spec, inputs, title=title, stored=self._budget >= 0)
        return self._jobs[name]
