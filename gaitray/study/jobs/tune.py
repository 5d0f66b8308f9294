"""Search a model's settings on an inner split of its training subjects."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np

from gaitray.arrays import Array
from gaitray.model import Context, DivergedError
from gaitray.occlusion import Occlusion, hide
from gaitray.restorers import quality
from gaitray.search.space import Dimension
from gaitray.study.jobs.base import Job, Labels, Workshop
from gaitray.study.jobs.classify import finite
from gaitray.study.jobs.recipe import Recipe, with_settings
from gaitray.study.jobs.view import View
from gaitray.study.keys import Keyed, digest
from gaitray.study.store import Output

TIE_BREAK = 1e-7


@dataclass(frozen=True, eq=False)
class Problem(Keyed, ABC):
    """All that determines a search but its length, so that a longer one reuses its candidates."""

    recipe: Recipe
    space: tuple[tuple[str, Dimension], ...]
    train: View
    held_out: View
    seed: tuple[int, int]

    @abstractmethod
    def fit(self, shop: Workshop, model: Any, context: Context) -> Callable: ...

    @abstractmethod
    def scorer(self, shop: Workshop, model: Any) -> Callable[[Callable], float]: ...


@dataclass(frozen=True, eq=False)
class ClassifierProblem(Problem):
    """Scored by balanced accuracy."""

    train_labels: Labels
    held_out_labels: Labels

    def fit(self, shop: Workshop, model: Any, context: Context) -> Callable:
        labels = np.unique(self.train_labels.codes, return_inverse=True)[1]
        inputs = self.train.inputs(shop, model, self.recipe.pretrained)
        return model.predictor(model.fit(inputs, labels, context), context)

    def scorer(self, shop: Workshop, model: Any) -> Callable[[Callable], float]:
        inputs = self.held_out.inputs(shop, model, self.recipe.pretrained)
        classes, truth = np.unique(self.train_labels.codes), self.held_out_labels.codes

        return lambda predict: inner_score(finite(predict(inputs)), classes, truth)


def inner_score(probabilities: Array, classes: Array, truth: Array) -> float:
    """Balanced accuracy, with ties broken by the probability given to the truth.

    Early in training most candidates predict one class, and a pruner cannot choose among equals.
    """
    right = classes[probabilities.argmax(1)] == truth
    merit = right + TIE_BREAK * (probabilities * (classes == truth[:, None])).sum(1, dtype=float)
    return float(np.mean([merit[truth == label].mean() for label in np.unique(truth)]))


@dataclass(frozen=True, eq=False)
class RestorerProblem(Problem):
    """Scored by PSNR."""

    occlusions: tuple[Occlusion, ...]

    def fit(self, shop: Workshop, model: Any, context: Context) -> Callable:
        return model.fit(self.train.images(shop), self.occlusions, context)

    def scorer(self, shop: Workshop, model: Any) -> Callable[[Callable], float]:
        clean = self.held_out.images(shop)
        masks = [shop.masks(occlusion, self.held_out.rows) for occlusion in self.occlusions]
        return lambda restore: float(
            np.mean([quality(clean, restore(hide(clean, m), m), m)["psnr"] for m in masks])
        )


@dataclass(frozen=True, eq=False)
class Search(Job):
    """Notes its `candidates` and the number of the `chosen` one."""

    kind = "search"

    problem: Problem
    trials: int

    @property
    def uses_gpu(self) -> bool:
        return self.problem.recipe.model.uses_gpu

    def run(self, shop: Workshop) -> Output:
        from gaitray.search.optimise import Candidate, Watch, optimise

        problem, store = self.problem, shop.store
        context = shop.context(problem.key, problem.recipe.pretrained)

        def objective(settings: dict[str, Any], watch: Watch) -> float:
            try:
                model = with_settings(problem.recipe.model, settings)
            except ValueError as error:  # values that are each valid may not be together
                raise DivergedError(error) from error
            score = problem.scorer(shop, model)
            watched = replace(context, report=lambda done, apply: watch(done, lambda: score(apply)))
            return shop.timed(score, shop.timed(problem.fit, shop, model, watched))

        keys = [digest([problem.key, number]) for number in range(self.trials)]
        candidates = [Candidate(**store.notes(key)) for key in takewhile(store.has, keys)]
        for candidate in optimise(
            dict(problem.space),
            vars(problem.recipe.model),
            objective,
            trials=self.trials,
            seed=context.seed,
            tried=tuple(candidates),
        ):
            store.save(keys[len(candidates)], Output(notes=asdict(candidate)))
            candidates.append(candidate)
        scores = np.array([c.score if c.state == "complete" else None for c in candidates], float)
        if np.isnan(scores).all():
            raise DivergedError("every candidate of the search diverged")
        # A tie in accuracy goes to the earlier.
        chosen = int(np.argmax(scores >= np.nanmax(scores) - TIE_BREAK))
        return Output(notes={"candidates": list(map(asdict, candidates)), "chosen": chosen})
