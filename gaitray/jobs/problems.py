"""What a search tunes: a model, the inner folds that it is tried on, and how it is scored."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gaitray.jobs.classify import finite
from gaitray.jobs.inputs import Inputs
from gaitray.jobs.model_spec import ModelSpec
from gaitray.jobs.runner import JobRunner
from gaitray.keys import Keyed, key_names
from gaitray.model import Context
from gaitray.occlusion import Occlusion
from gaitray.restorers import quality
from gaitray.search.scores import Score, mean_score
from gaitray.search.space import Dimension
from gaitray.targets import Labels

Scorer = Callable[[Callable], Score]


@key_names("InnerFold", "train", "held_out", "subjects", "train_labels", "held_out_labels")
@dataclass(frozen=True, eq=False)
class InnerFold(Keyed):
    train: Inputs
    # The same rows under each treatment. Each group counts equally, as does each of its members.
    held_out: tuple[tuple[Inputs, ...], ...]
    subjects: Labels  # of the held-out rows
    train_labels: Labels | None = None
    held_out_labels: Labels | None = None


@key_names("SearchProblem", "spec", "space", "folds", "seed")
@dataclass(frozen=True, eq=False)
class Problem(Keyed, ABC):
    """All that determines a candidate's scores but its settings, so a longer search reuses them."""

    spec: ModelSpec
    space: tuple[tuple[str, Dimension], ...]
    folds: tuple[InnerFold, ...]
    seed: tuple[int, int]

    @abstractmethod
    def fit(self, runner: JobRunner, model: Any, fold: InnerFold, context: Context) -> Callable:
        """Trains the model, and returns the function that applies it."""

    @abstractmethod
    def scorer(self, runner: JobRunner, model: Any, fold: InnerFold) -> Scorer:
        """Returns what scores such a function on the fold's held-out rows."""


@key_names("ClassifierSearchProblem")
@dataclass(frozen=True, eq=False)
class ClassifierProblem(Problem):
    """Scored as its labels say: by balanced accuracy, or by the negative error of a number."""

    def fit(self, runner: JobRunner, model: Any, fold: InnerFold, context: Context) -> Callable:
        assert fold.train_labels
        labels = fold.train_labels.for_fit()[0]
        inputs = fold.train.for_model(runner, model, self.spec)
        return model.predictor(model.fit(inputs, labels, context), context)

    def scorer(self, runner: JobRunner, model: Any, fold: InnerFold) -> Scorer:
        assert fold.train_labels and fold.held_out_labels
        notes, truth = fold.train_labels.for_fit()[1], fold.held_out_labels

        def score(predict: Callable, inputs: Inputs) -> Score:
            values = finite(predict(inputs.for_model(runner, model, self.spec)))
            values = np.where(inputs.missed(runner)[:, None], 0, values)
            return truth.search_score(values, notes, fold.subjects.codes)

        return lambda predict: mean_score(
            [mean_score([score(predict, inputs) for inputs in group]) for group in fold.held_out]
        )


@key_names("RestorerSearchProblem", "occlusions")
@dataclass(frozen=True, eq=False)
class RestorerProblem(Problem):
    """Scored by PSNR."""

    occlusions: tuple[Occlusion, ...]

    def fit(self, runner: JobRunner, model: Any, fold: InnerFold, context: Context) -> Callable:
        return model.fit(fold.train.images(runner), self.occlusions, context)

    def scorer(self, runner: JobRunner, model: Any, fold: InnerFold) -> Scorer:
        [[held_out]] = fold.held_out
        clean = held_out.images(runner)

        def score(restore: Callable, occlusion: Occlusion) -> Score:
            occluded, masks = runner.samples.to_restore(held_out.rows, occlusion, model)
            psnr = quality(clean, restore(occluded, masks), masks)["psnr"]
            return Score.of(psnr, psnr, fold.subjects.codes)

        return lambda restore: mean_score([score(restore, one) for one in self.occlusions])
