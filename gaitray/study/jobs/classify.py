"""Fit a classifier, and score images with it. No job here is told a test image's label."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gaitray.arrays import Array
from gaitray.classifiers import Classifier
from gaitray.model import DivergedError
from gaitray.study.jobs.base import Job, Labels, Workshop, stored_within
from gaitray.study.jobs.recipe import Recipe
from gaitray.study.jobs.view import View
from gaitray.study.store import Output


@dataclass(frozen=True, eq=False)
class Fit(Job):
    kind = "fit"

    recipe: Recipe[Classifier]
    views: tuple[View, ...]
    labels: Labels  # of the views' rows, end to end
    seed: tuple[int, int]

    @property
    def uses_gpu(self) -> bool:
        return self.recipe.model.uses_gpu

    def run(self, shop: Workshop) -> Output:
        model, pretrained = self.recipe.resolve(shop), self.recipe.pretrained
        inputs = np.concatenate([view.inputs(shop, model, pretrained) for view in self.views])
        classes, labels = np.unique(self.labels.codes, return_inverse=True)
        weights = shop.timed(model.fit, inputs, labels, shop.context(self.key, pretrained))
        return Output(weights, {"classes": classes.tolist()})


@dataclass(frozen=True, eq=False)
class Score(Job):
    """Stores `values` [sample, class] and the `classes` that they stand for."""

    kind = "score"

    fit: Fit
    view: View
    embeds: bool = False  # the values are vectors to match, not probabilities

    @property
    def uses_gpu(self) -> bool:
        return self.fit.uses_gpu

    @property
    def is_light(self) -> bool:
        return self.fit.stored

    @cached_property
    def needs(self) -> tuple[Job, ...]:
        search = self.fit.recipe.search  # it holds the settings that the weights belong to
        return stored_within(self, *([search] if search else []))

    def run(self, shop: Workshop) -> Output:
        pretrained = self.fit.recipe.pretrained

        def load() -> tuple:
            model, fitted = self.fit.recipe.resolve(shop), shop.output(self.fit)
            make = model.embedder if self.embeds else model.predictor
            apply = shop.timed(make, fitted.arrays, shop.context(self.fit.key, pretrained))
            return model, apply, np.array(fitted.notes["classes"])

        model, apply, classes = shop.recent((self.fit.key, self.embeds), load)
        values = finite(shop.timed(apply, self.view.inputs(shop, model, pretrained)))
        if not self.embeds and values.shape != (len(self.view.rows.index), len(classes)):
            raise TypeError(f"a predictor must return [sample, class], not {values.shape}")
        return Output({"values": values, "classes": classes})


@dataclass(frozen=True, eq=False)
class Match(Job):
    """Ranks people whom the model never saw, by their nearest enrolled vector."""

    kind = "score"
    is_light = True

    gallery: Score
    enrolled: Labels
    probes: Score

    def run(self, shop: Workshop) -> Output:
        from sklearn.metrics.pairwise import euclidean_distances

        probes, gallery = (shop.output(job).arrays["values"] for job in (self.probes, self.gallery))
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
