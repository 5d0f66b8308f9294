"""Each model's spec in a split: its pretrained weights, and the search that tunes it."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from gaitray.arrays import Array
from gaitray.classifiers import Classifier, Extractor
from gaitray.jobs.base import Rows
from gaitray.jobs.inputs import Inputs
from gaitray.jobs.model_spec import ModelSpec
from gaitray.jobs.problems import ClassifierProblem, InnerFold, Problem, RestorerProblem
from gaitray.jobs.search import Search, search_jobs
from gaitray.keys import class_identity, digest, has_own_name
from gaitray.model import Model, is_wrapped
from gaitray.occlusion import Occlusion
from gaitray.planning.cohort import Cohort
from gaitray.planning.features import Features
from gaitray.protocols import Split, inner
from gaitray.restorers import Restorer
from gaitray.spec.spaces import SearchSettings
from gaitray.spec.study import Study
from gaitray.targets import Labels

M = TypeVar("M", bound=Model)

# The keys of format 1 left a classifier's extractors out. This one stays out, so that they hold.
_IN_NO_KEY = ["", "RegionFeatures", [1]]


class SearchSite(NamedTuple):
    model: str
    scope: str  # the task, or a restorer's occlusion or family
    protocol: str
    repeat: int
    fold: int


class ModelSpecs:
    def __init__(self, study: Study, cohort: Cohort, feature_budget: float) -> None:
        self._study, self._cohort = study, cohort
        self._features = Features(cohort, feature_budget)
        self._untuned: dict[tuple[str, ...], ModelSpec] = {}
        self._searches: dict[tuple[str, int, float], Search] = {}
        self.pretrained: dict[str, Path] = {}
        self.searches: dict[str, tuple[SearchSite, Search]] = {}

    def with_features(self, inputs: Inputs, model: Classifier) -> Inputs:
        """Asks for what this classifier reads: frames, or the features that other jobs extract."""
        if model.reads_frames:
            return replace(inputs, as_frames=True)
        return self._features.attach(inputs, self._extractors(model))

    def classifier(self, name: str, task: str, split: Split) -> ModelSpec[Classifier]:
        choice, cohort = self._study.backbones[name], self._cohort
        extractors = self._extractors(choice.model)
        keyed = (e.key for e in extractors if class_identity(type(e.model)) != _IN_NO_KEY)
        spec = self._spec(choice.model, *keyed)
        if not choice.search:
            return spec
        site = self._site(name, task, split)
        folds = []
        for train, held_out in self._inner(
            cohort.labelled(task, self._pool(split)), split, split.held_out, site
        ):
            taught = cohort.labels_of(task, train)
            treated = tuple(
                tuple(self.with_features(Inputs(held_out, one), choice.model) for one in group)
                for group in choice.search.under
            )
            inputs = self.with_features(Inputs(train), choice.model)
            if len(np.unique(taught.codes)) > 1:
                truth = cohort.labels_of(task, held_out)
                folds.append(InnerFold(inputs, treated, self._subjects(held_out), taught, truth))
        if not folds:
            raise self._study.document.error(("tasks",), f"too few subjects to tune for '{task}'.")
        space = tuple(choice.search.space.items())
        return self._tuned(
            ClassifierProblem(spec, space, tuple(folds), self._seed(site)), choice.search, site
        )

    def restorer(
        self, name: str, scope: str, occlusions: tuple[Occlusion, ...], split: Split
    ) -> ModelSpec[Restorer]:
        choice = self._study.restorers[name]
        spec = self._spec(choice.model)
        if not choice.search:
            return spec
        site = self._site(name, scope, split)
        # Every pixel is a measurement, so one fold is enough.
        train, held_out = self._inner(self._pool(split), split, "subject", site)[0]
        as_frames = choice.model.reads_frames or any(one.reads_frames for one in occlusions)
        scored = Inputs(held_out, as_frames=as_frames)
        fold = InnerFold(Inputs(train), ((scored,),), self._subjects(held_out))
        space = tuple(choice.search.space.items())
        problem = RestorerProblem(spec, space, (fold,), self._seed(site), occlusions)
        return self._tuned(problem, choice.search, site)

    def _extractors(self, model: Classifier) -> list[ModelSpec[Extractor]]:
        # An extractor whose class has no name of its own is known by the classifier that made it.
        return [
            self._spec(one) if has_own_name(type(one)) else self._spec(one, digest([model, number]))
            for number, one in enumerate(model.extractors())
        ]

    def _spec(self, model: M, *depends_on: str) -> ModelSpec[M]:
        if (name := (digest(model), *depends_on)) not in self._untuned:
            file = model.pretrained_file()
            if file and is_wrapped(file):  # format 1 stored random networks' results for such files
                depends_on += ("unwrapped",)
            self._untuned[name] = ModelSpec(model, digest(file) if file else None, None, depends_on)
            if file:
                self.pretrained[digest(file)] = file
        return self._untuned[name]

    def _pool(self, split: Split) -> Array:
        aside = self._cohort.splits.set_aside
        return aside if len(aside) else split.train

    def _site(self, name: str, scope: str, split: Split) -> SearchSite:
        if len(self._cohort.splits.set_aside):
            return SearchSite(name, f"{scope} {split.enrolled}".strip(), "set-aside", 0, 0)
        if split.enrolled and split.gallery is None:  # such splits share a fold number
            scope = f"{scope} {next(iter(split.subsets)).name}"
        return SearchSite(name, scope, split.protocol, split.repeat, split.fold)

    def _seed(self, site: SearchSite) -> tuple[int, int]:
        return self._study.file.validation.seed, site.repeat

    def _inner(
        self, rows: Array, split: Split, unit: str, site: SearchSite
    ) -> list[tuple[Rows, Rows]]:
        cohort, table = self._cohort, self._cohort.dataset.table
        try:
            if unit == "sequence" and len(cohort.splits.set_aside):
                folds = inner.same_walks(table, rows, split)
            else:
                folds = inner.inner_folds(table, cohort.strata(rows), rows, unit, self._seed(site))
        except ValueError as error:
            raise self._study.document.error(("validation",), f"{site.model}: {error}") from None
        return [(cohort.rows(train), cohort.rows(held_out)) for train, held_out in folds]

    def _subjects(self, rows: Rows) -> Labels:
        return Labels(pd.factorize(self._cohort.dataset.table["subject"].iloc[rows.index])[0])

    def _tuned(self, problem: Problem, search: SearchSettings, site: SearchSite) -> ModelSpec:
        if (name := (problem.key, search.trials, search.prune_after)) not in self._searches:
            last = search_jobs(problem, search.trials, search.prune_after, site.model)
            self._searches[name] = self.searches.setdefault(last.key, (site, last))[1]
        return replace(problem.spec, search=self._searches[name])
