"""Fit a classifier, and score images with it. No job here is told a test image's label."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gaitray.arrays import Array
from gaitray.classifiers import Classifier
from gaitray.jobs.base import Job, Labels, stored_within
from gaitray.jobs.inputs import Inputs
from gaitray.jobs.model_spec import ModelSpec
from gaitray.jobs.runner import JobRunner
from gaitray.keys import key_names
from gaitray.model import DivergedError
from gaitray.store import Output


@key_names("Fit", "labels", "seed", recipe="spec", views="parts")
@dataclass(frozen=True, eq=False)
class Fit(Job):
    """Stores a classifier's weights, and notes the `classes` that it knows."""

    kind = "fit"

    spec: ModelSpec[Classifier]
    parts: tuple[Inputs, ...]
    labels: Labels  # of the parts' rows, end to end
    seed: tuple[int, int]

    @property
    def uses_gpu(self) -> bool:
        return self.spec.model.uses_gpu

    def run(self, runner: JobRunner) -> Output:
        model = self.spec.resolve(runner)
        inputs = np.concatenate([part.for_model(runner, model, self.spec) for part in self.parts])
        classes, labels = np.unique(self.labels.codes, return_inverse=True)
        context = runner.context(self.key, self.spec.pretrained)
        weights = runner.fit(model.fit, inputs, labels, key=self.key, context=context)
        return Output(weights, {"classes": classes.tolist()})


@key_names("Score", "fit", "embeds", view="inputs")
@dataclass(frozen=True, eq=False)
class Score(Job):
    """Stores `values` [sample, class] and the `classes` that they stand for."""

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
        def load() -> tuple:
            context = runner.context(self.fit.key, self.fit.spec.pretrained)
            model, fitted = self.fit.spec.resolve(runner), runner.output(self.fit)
            make = model.embedder if self.embeds else model.predictor
            apply = runner.timed(make, fitted.arrays, context)
            return model, apply, np.array(fitted.notes["classes"])

        model, apply, classes = runner.recent((self.fit.key, self.embeds), load)
        values = finite(runner.timed(apply, self.inputs.for_model(runner, model, self.fit.spec)))
        if not self.embeds and values.shape != (len(self.inputs.rows.index), len(classes)):
            raise TypeError(f"a predictor must return [sample, class], not {values.shape}")
        return Output({"values": values, "classes": classes})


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
        from sklearn.metrics.pairwise import euclidean_distances

        probes, gallery = (
            runner.output(job).arrays["values"] for job in (self.probes, self.gallery)
        )
        order = np.argsort(self.enrolled.codes, kind="stable")
        classes, starts = np.unique(self.enrolled.codes[order], return_index=True)
        nearest = np.minimum.reduceat(euclidean_distances(probes, gallery[order]), starts, axis=1)
        closeness = 1 / (nearest + 1e-12)
        values = closeness / closeness.sum(1, keepdims=True)
        return Output({"values": finite(values), "classes": classes})


def finite(values: Array) -> Array:
    # argmax would turn NaN into a confident vote for the first class.
    if not np.isfinite(values).all():
        raise DivergedError("the model's output is not finite")
    return np.asarray(values, np.float32)
