"""Search a model's settings on an inner split of its training subjects."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from itertools import takewhile
from typing import Any

import numpy as np

from gaitray.arrays import Array
from gaitray.jobs.base import Job, Labels
from gaitray.jobs.classify import finite
from gaitray.jobs.inputs import Inputs
from gaitray.jobs.model_spec import ModelSpec, with_settings
from gaitray.jobs.runner import JobRunner
from gaitray.keys import Keyed, digest, key_names
from gaitray.model import Context, DivergedError
from gaitray.occlusion import Occlusion, hide
from gaitray.restorers import quality
from gaitray.search.space import Dimension
from gaitray.stats.design import weighted_accuracy
from gaitray.store import Output

TIE_BREAK = 1e-7


@key_names("Problem", "space", "train", "held_out", "seed", recipe="spec")
@dataclass(frozen=True, eq=False)
class Problem(Keyed, ABC):
    """All that determines a search but its length, so that a longer one reuses its candidates."""

    spec: ModelSpec
    space: tuple[tuple[str, Dimension], ...]
    train: Inputs
    held_out: Inputs
    seed: tuple[int, int]

    @abstractmethod
    def fit(self, runner: JobRunner, model: Any, context: Context) -> Callable: ...

    @abstractmethod
    def scorer(self, runner: JobRunner, model: Any) -> Callable[[Callable], float]: ...


@key_names("ClassifierProblem", "train_labels", "held_out_labels")
@dataclass(frozen=True, eq=False)
class ClassifierProblem(Problem):
    """Scored by balanced accuracy."""

    train_labels: Labels
    held_out_labels: Labels
    held_out_subjects: Array = field(compare=False)

    def fit(self, runner: JobRunner, model: Any, context: Context) -> Callable:
        labels = np.unique(self.train_labels.codes, return_inverse=True)[1]
        inputs = self.train.for_model(runner, model, self.spec)
        return model.predictor(model.fit(inputs, labels, context), context)

    def scorer(self, runner: JobRunner, model: Any) -> Callable[[Callable], float]:
        inputs = self.held_out.for_model(runner, model, self.spec)
        classes, truth = np.unique(self.train_labels.codes), self.held_out_labels.codes
        subjects = self.held_out_subjects
        return lambda predict: inner_score(finite(predict(inputs)), classes, truth, subjects)


def inner_score(probabilities: Array, classes: Array, truth: Array, subjects: Array) -> float:
    """Balanced accuracy, with ties broken by the probability given to the truth.

    Early in training most candidates predict one class, and a pruner cannot choose among equals.
    """
    right = classes[probabilities.argmax(1)] == truth
    merit = right + TIE_BREAK * (probabilities * (classes == truth[:, None])).sum(1, dtype=float)
    return weighted_accuracy(merit, subjects, truth, "balanced_accuracy")


@key_names("RestorerProblem", "occlusions")
@dataclass(frozen=True, eq=False)
class RestorerProblem(Problem):
    """Scored by PSNR."""

    occlusions: tuple[Occlusion, ...]

    def fit(self, runner: JobRunner, model: Any, context: Context) -> Callable:
        return model.fit(self.train.images(runner), self.occlusions, context)

    def scorer(self, runner: JobRunner, model: Any) -> Callable[[Callable], float]:
        clean = self.held_out.images(runner)
        masks = [
            runner.samples.masks(self.held_out.rows, occlusion) for occlusion in self.occlusions
        ]
        return lambda restore: float(
            np.mean([quality(clean, restore(hide(clean, m), m), m)["psnr"] for m in masks])
        )


@key_names("Search", "problem", "trials")
@dataclass(frozen=True, eq=False)
class Search(Job):
    """Notes its `candidates` and the number of the `chosen` one."""

    kind = "search"

    problem: Problem
    trials: int

    @property
    def uses_gpu(self) -> bool:
        return self.problem.spec.model.uses_gpu

    @property
    def candidate_keys(self) -> list[str]:
        return [digest([self.problem.key, number]) for number in range(self.trials)]

    def run(self, runner: JobRunner) -> Output:
        from gaitray.search.optimise import Candidate, Watch, optimise

        problem, store = self.problem, runner.store
        context = runner.context(problem.key, problem.spec.pretrained)

        def objective(settings: dict[str, Any], watch: Watch) -> float:
            try:
                model = with_settings(problem.spec.model, settings)
            except ValueError as error:  # values that are each valid may not be together
                raise DivergedError(error) from error
            score = problem.scorer(runner, model)
            watched = replace(context, report=lambda done, apply: watch(done, lambda: score(apply)))
            return runner.timed(score, runner.timed(problem.fit, runner, model, watched))

        keys = self.candidate_keys
        candidates = [Candidate(**store.notes(key)) for key in takewhile(store.has, keys)]
        for candidate in optimise(
            dict(problem.space),
            vars(problem.spec.model),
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
