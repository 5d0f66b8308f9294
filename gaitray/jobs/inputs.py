"""Samples as a classifier sees them: clean, occluded or restored, as GEIs, frames or features."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from gaitray.arrays import Array, Images, Masks
from gaitray.classifiers import Classifier, Extractor
from gaitray.jobs.base import Job, Rows
from gaitray.jobs.model_spec import ModelSpec
from gaitray.jobs.restore import Restore
from gaitray.jobs.runner import JobRunner
from gaitray.jobs.walks import LazyWalks
from gaitray.keys import Keyed, digest, key_names
from gaitray.occlusion import Occlusion
from gaitray.store import Output


@key_names("View", "rows", "occlusion", "restore")
@dataclass(frozen=True, eq=False)
class Inputs(Keyed):
    rows: Rows
    occlusion: Occlusion | None = None
    restore: Restore | None = None
    extracts: tuple["Extract", ...] = field(default=(), compare=False)  # they cover these rows
    as_frames: bool = False
    frames: str = ""  # their hash, if it reads them: no other key depends on frames

    def __post_init__(self) -> None:
        reads = self.as_frames or (self.occlusion and self.occlusion.reads_frames)
        vars(self)["frames"] = self.rows.frames if reads else ""

    def images(self, runner: JobRunner) -> Images:
        if not self.restore:
            return runner.samples.images(self.rows, self.occlusion)
        number = self.restore.occlusions.index(self.occlusion)
        restored = runner.store.load(self.restore.key, f"{number}/images").arrays[""]
        return restored[np.searchsorted(self.restore.targets.index, self.rows.index)]

    def walks(self, runner: JobRunner) -> LazyWalks:
        """Restored frames are not stored. What a walk lacks comes from its restored GEI."""
        samples, occlusion, rows = runner.samples, self.occlusion, self.rows.index.tolist()
        if occlusion is None:
            return LazyWalks(partial(samples.frames, row) for row in rows)
        restorer = self.restore.spec.resolve(runner) if self.restore else None

        def frames(row: int, gei: Images | None) -> Images:
            return samples.walk(row, occlusion, restorer).frames(fill=gei)

        geis = self.images(runner) if restorer else [None] * len(rows)
        return LazyWalks(partial(frames, *each) for each in zip(rows, geis, strict=True))

    def missed(self, runner: JobRunner) -> Masks:
        """Tells which walks cannot be used, since the occlusion leaves nothing of them."""
        if self.frames and self.occlusion:
            return runner.samples.missed(self.rows, self.occlusion)
        return np.zeros(len(self.rows.index), bool)

    def for_model(self, runner: JobRunner, model: Classifier, spec: ModelSpec) -> Any:
        """Returns what `model` takes. It is the spec's own, or a search's variant of it."""
        if self.as_frames:
            return self.walks(runner)
        if not model.extractors():
            return self.images(runner)
        features = []
        for number, extractor in enumerate(model.extractors()):
            if blocks := [block for block in self.extracts if block.spec.model == extractor]:
                features.append(self._gather(runner, blocks))
            else:  # a search changed the extractor; training and test images get one seed
                context = runner.context(digest([spec.key, number]), spec.pretrained)
                extract = runner.timed(extractor.load, context)
                features.append(runner.timed(extract, self.images(runner)))
        return np.stack(features, axis=1)

    def _gather(self, runner: JobRunner, blocks: list["Extract"]) -> Array:
        rows, parts, member = [], [], np.zeros(len(runner.samples), bool)
        member[self.rows.index] = True
        for block in {block.key: block for block in blocks}.values():
            wanted = member[block.inputs.rows.index]
            rows.append(block.inputs.rows.index[wanted])
            parts.append(runner.output(block).arrays["features"][wanted])
        return np.concatenate(parts)[np.argsort(np.concatenate(rows))]


@key_names("Extract", recipe="spec", view="inputs")
@dataclass(frozen=True, eq=False)
class Extract(Job):
    """Stores the `features` of a block of images."""

    kind = "extract"

    spec: ModelSpec[Extractor]
    inputs: Inputs

    @property
    def uses_gpu(self) -> bool:
        return self.spec.model.uses_gpu

    def run(self, runner: JobRunner) -> Output:
        context = runner.context(self.spec.key, self.spec.pretrained)
        extract = runner.recent(self.spec.key, lambda: runner.timed(self.spec.model.load, context))
        return Output({"features": runner.timed(extract, self.inputs.images(runner))})
