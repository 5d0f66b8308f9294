"""Fit a restorer on some images and restore others."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gaitray.arrays import Array, Images, Masks
from gaitray.jobs.base import Job, Rows
from gaitray.jobs.model_spec import ModelSpec
from gaitray.jobs.runner import JobRunner
from gaitray.keys import key_names
from gaitray.occlusion import Occlusion
from gaitray.restorers import Restorer, quality
from gaitray.store import Output


@key_names("Restore", "occlusions", "train", "targets", "seed", "measured", recipe="spec")
@dataclass(frozen=True, eq=False)
class Restore(Job):
    """Stores `<n>/images` and `<n>/quality/...` for its nth occlusion.

    A general restorer restores its whole family at once, so its weights need not be kept.
    """

    kind = "restore"

    spec: ModelSpec[Restorer]
    occlusions: tuple[Occlusion, ...]
    train: Rows
    targets: Rows
    seed: tuple[int, int]
    measured: bool = True
    replicate: int = 0  # which of `validation.seeds` fits this is
    seed_key: str = field(default="", compare=False)  # gives the seed, in place of the job's key
    frames: str = ""  # the hash of the targets' frames, if it reads them

    def __post_init__(self) -> None:
        reads = self.spec.model.reads_frames or any(one.reads_frames for one in self.occlusions)
        vars(self)["frames"] = self.targets.frames if reads else ""

    @property
    def uses_gpu(self) -> bool:
        return self.spec.model.uses_gpu

    def run(self, runner: JobRunner) -> Output:
        restorer = self.spec.resolve(runner)
        restore, clean = self._fitted(runner, restorer), runner.samples.images(self.targets)
        arrays = {}
        for number, occlusion in enumerate(self.occlusions):
            restored = runner.timed(restore, *self._to_restore(runner, occlusion, restorer))
            if restored.shape != clean.shape or restored.dtype != np.uint8:
                raise TypeError(f"a restorer must return uint8 images shaped {clean.shape}")
            arrays[f"{number}/images"] = restored
            if self.measured:
                masks = runner.samples.affected(self.targets, occlusion)
                arrays |= _filed(number, quality(clean, restored, masks))
        return Output(arrays)

    def _fitted(self, runner: JobRunner, restorer: Restorer) -> Callable[[Images, Masks], Images]:
        context = runner.context(self.seed_key or self.key, self.spec.pretrained)
        train = runner.samples.images(self.train)
        return runner.fit(restorer.fit, train, self.occlusions, key=self.key, context=context)

    def _to_restore(
        self, runner: JobRunner, occlusion: Occlusion, restorer: Restorer
    ) -> tuple[Images, Masks]:
        return runner.samples.to_restore(self.targets, occlusion, restorer)


@key_names("FitRestorer", "spec", "occlusions", "train", "seed_key")
@dataclass(frozen=True, eq=False)
class FitRestorer(Job):
    """Stores a restorer's weights. Only `predict` needs them."""

    kind = "fit"

    spec: ModelSpec[Any]  # of a `StorableRestorer`
    occlusions: tuple[Occlusion, ...]
    train: Rows
    seed_key: str

    @property
    def uses_gpu(self) -> bool:
        return self.spec.model.uses_gpu

    def run(self, runner: JobRunner) -> Output:
        context = runner.context(self.seed_key, self.spec.pretrained)
        learn, train = self.spec.resolve(runner).learn, runner.samples.images(self.train)
        return Output(runner.fit(learn, train, self.occlusions, key=self.key, context=context))


@key_names("RestoreNew", "occluded")
@dataclass(frozen=True, eq=False)
class RestoreNew(Restore):
    """Restores GEIs from outside the study."""

    occluded: bool = False  # they came so, and nothing more is hidden
    fit: FitRestorer | None = field(default=None, compare=False)  # without one, it fits anew

    @property
    def is_light(self) -> bool:
        return bool(self.fit) or not self.spec.model.learns

    def _fitted(self, runner: JobRunner, restorer: Any) -> Callable[[Images, Masks], Images]:
        if not self.fit:
            return super()._fitted(runner, restorer)
        context = runner.context(self.seed_key, self.spec.pretrained)
        return runner.timed(restorer.load, runner.output(self.fit).arrays, context)

    def _to_restore(
        self, runner: JobRunner, occlusion: Occlusion, restorer: Restorer
    ) -> tuple[Images, Masks]:
        if not self.occluded:
            return super()._to_restore(runner, occlusion, restorer)
        # A blank pixel counts as hidden if, among the study's GEIs, that is often why it is blank.
        hidden = runner.samples.masks(self.train, occlusion)
        blank = hidden | (runner.samples.images(self.train) == 0)
        images = runner.samples.images(self.targets)
        return images, (4 * hidden.sum(0) > blank.sum(0)) & (images == 0)


@key_names("Measure", "occlusion", "targets")
@dataclass(frozen=True, eq=False)
class Measure(Job):
    """The quality of occluded images left as they are: the reference for every restorer."""

    kind = "measure"
    is_light = True

    occlusion: Occlusion
    targets: Rows
    frames: str = ""  # as a restoring job's

    def __post_init__(self) -> None:
        vars(self)["frames"] = self.targets.frames if self.occlusion.reads_frames else ""

    def run(self, runner: JobRunner) -> Output:
        clean, occluded = (runner.samples.images(self.targets, o) for o in (None, self.occlusion))
        masks = runner.samples.affected(self.targets, self.occlusion)
        return Output(_filed(0, quality(clean, occluded, masks)))


def _filed(number: int, measures: dict[str, Array]) -> dict[str, Array]:
    return {f"{number}/quality/{name}": values for name, values in measures.items()}
