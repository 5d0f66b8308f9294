"""Fit a classifier, and score images with it. No job here is told a test image's label."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gaitray.arrays import Array
from gaitray.classifiers import Classifier
from gaitray.jobs.base import Job, stored_within
from gaitray.jobs.inputs import Inputs
from gaitray.jobs.model_spec import ModelSpec
from gaitray.jobs.runner import JobRunner
from gaitray.jobs.walks import concatenate
from gaitray.keys import key_names
from gaitray.model import DivergedError
from gaitray.store import Output
from gaitray.targets import Labels


@key_names("Fit", "labels", "seed", recipe="spec", views="parts")
@dataclass(frozen=True, eq=False)
class Fit(Job):
    """Stores a classifier's weights, and the notes that its outputs are read by."""

    kind = "fit"

    spec: ModelSpec[Classifier]
    parts: tuple[Inputs, ...]
    labels: Labels  # of the parts' rows, end to end
    seed: tuple[int, int]
    replicate: int = 0  # which of `validation.seeds` fits this is

    @property
    def uses_gpu(self) -> bool:
        return self.spec.model.uses_gpu

    def run(self, runner: JobRunner) -> Output:
        model = self.spec.resolve(runner)
        inputs = concatenate([part.for_model(runner, model, self.spec) for part in self.parts])
        labels, notes = self.labels.for_fit()
        context = runner.context(self.key, self.spec.pretrained)
        weights = runner.fit(model.fit, inputs, labels, key=self.key, context=context)
        return Output(weights, notes)


@key_names("Score", "fit", "embeds", view="inputs")
@dataclass(frozen=True, eq=False)
class Score(Job):
    """Stores `values`: [sample, class] with their `classes`, or [sample, 1] for a number.

    A walk that the occlusion leaves nothing of gets zeros: no class, or the constant guess.
    """

    kind = "score"

    fit: Fit
    inputs: Inputs
    embeds: bool = False  # the values are vectors to match, not probabilities

    @property
    def uses_gpu(self) -> bool:
        return self.fit.uses_gpu

    @property
    def is_light(self) -> bool:
        return self.fit.stored

    @cached_property
    def needs(self) -> tuple[Job, ...]:
        search = self.fit.spec.search  # it holds the settings that the weights belong to
        return stored_within(self, *([search] if search else []))

    def run(self, runner: JobRunner) -> Output:
        return Output(next(self.blocks(runner, len(self.inputs.rows.index))))

    def blocks(self, runner: JobRunner, size: int) -> Iterator[dict[str, Array]]:
        """Yields the arrays of `size` samples at a time."""

        def load() -> tuple:
            context = runner.context(self.fit.key, self.fit.spec.pretrained)
            model, fitted = self.fit.spec.resolve(runner), runner.output(self.fit)
            make = model.embedder if self.embeds else model.predictor
            apply = runner.timed(make, fitted.arrays, context)
            return model, apply, fitted.notes

        model, apply, notes = runner.recent((self.fit.key, self.embeds), load)
        inputs = self.inputs.for_model(runner, model, self.fit.spec)
        missed = self.inputs.missed(runner)[:, None]
        for start in range(0, len(inputs), size):
            block = inputs[start : start + size]
            values, shape = finite(runner.timed(apply, block)), (len(block), self.fit.labels.width)
            if not self.embeds and values.shape != shape:
                raise TypeError(f"a predictor must return [sample, class], not {values.shape}")
            yield self.fit.labels.read(np.where(missed[start : start + size], 0, values), notes)


@key_names("Match", "gallery", "enrolled", "probes")
@dataclass(frozen=True, eq=False)
class Match(Job):
    """Ranks people whom the model never saw, by their nearest enrolled vector."""

    kind = "score"
    is_light = True

    gallery: Score
    enrolled: Labels
    probes: Score

    def run(self, runner: JobRunner) -> Output:
        return Output(next(self.blocks(runner, len(self.probes.inputs.rows.index))))

    def blocks(self, runner: JobRunner, size: int) -> Iterator[dict[str, Array]]:
        """Yields the arrays of `size` probes at a time."""
        from sklearn.metrics.pairwise import euclidean_distances

        probes, gallery = (
            runner.output(job).arrays["values"] for job in (self.probes, self.gallery)
        )
        order = np.argsort(self.enrolled.codes, kind="stable")
        classes, starts = np.unique(self.enrolled.codes[order], return_index=True)
        gallery, missed = gallery[order], self.probes.inputs.missed(runner)[:, None]
        for start in range(0, len(probes), size):
            distances = euclidean_distances(probes[start : start + size], gallery)
            closeness = 1 / (np.minimum.reduceat(distances, starts, axis=1) + 1e-12)
            values = closeness / closeness.sum(1, keepdims=True) * ~missed[start : start + size]
            yield {"values": finite(values), "classes": classes}


def finite(values: Array) -> Array:
    # argmax would turn NaN into a confident vote for the first class.
    if not np.isfinite(values).all():
        raise DivergedError("the model's output is not finite")
    return np.asarray(values, np.float32)
