"""Each model's spec in a split: its pretrained weights, and the search that tunes it."""

from pathlib import Path
from typing import NamedTuple, TypeVar

from gaitray.arrays import Array
from gaitray.classifiers import Classifier, Extractor
from gaitray.jobs.inputs import Inputs
from gaitray.jobs.model_spec import ModelSpec
from gaitray.jobs.tune import ClassifierProblem, Problem, RestorerProblem, Search
from gaitray.keys import class_identity, digest, has_own_name
from gaitray.model import Model
from gaitray.occlusion import Occlusion
from gaitray.planning.cohort import Cohort
from gaitray.planning.features import Features
from gaitray.protocols import Split, inner
from gaitray.restorers import Restorer
from gaitray.spec.study import Study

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
        self.pretrained: dict[str, Path] = {}
        self.searches: dict[str, tuple[SearchSite, Search]] = {}

    def with_features(self, inputs: Inputs, model: Classifier) -> Inputs:
        """Adds the jobs that extract the features which this classifier reads."""
        return self._features.attach(inputs, self._extractors(model))

    def classifier(self, name: str, task: str, split: Split) -> ModelSpec[Classifier]:
        choice, cohort = self._study.backbones[name], self._cohort
        extractors = self._extractors(choice.model)
        keyed = (e.key for e in extractors if class_identity(type(e.model)) != _IN_NO_KEY)
        spec = self._spec(choice.model, *keyed)
        if not choice.space:
            return spec
        site = self._site(name, task, split)
        parts = self._inner(cohort.labelled(task, self._pool(split)), split, split.held_out, site)
        train, held_out = (self.with_features(part, choice.model) for part in parts)
        taught, truth = (cohort.labels_of(task, part.rows) for part in parts)
        subjects = cohort.dataset.table["subject"].to_numpy(str)[held_out.rows.index]
        space, seed = tuple(choice.space.items()), self._seed(site)
        problem = ClassifierProblem(spec, space, train, held_out, seed, taught, truth, subjects)
        return self._tuned(problem, choice.trials, site)

    def restorer(
        self, name: str, scope: str, occlusions: tuple[Occlusion, ...], split: Split
    ) -> ModelSpec[Restorer]:
        choice = self._study.restorers[name]
        spec = self._spec(choice.model)
        if not choice.space:
            return spec
        site = self._site(name, scope, split)
        train, held_out = self._inner(self._pool(split), split, "subject", site)
        space = tuple(choice.space.items())
        problem = RestorerProblem(spec, space, train, held_out, self._seed(site), occlusions)
        return self._tuned(problem, choice.trials, site)

    def _extractors(self, model: Classifier) -> list[ModelSpec[Extractor]]:
        # An extractor whose class has no name of its own is known by the classifier that made it.
        return [
            self._spec(one) if has_own_name(type(one)) else self._spec(one, digest([model, number]))
            for number, one in enumerate(model.extractors())
        ]

    def _spec(self, model: M, *depends_on: str) -> ModelSpec[M]:
        if (name := (digest(model), *depends_on)) not in self._untuned:
            file = model.pretrained_file()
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

    def _inner(self, rows: Array, split: Split, unit: str, site: SearchSite) -> list[Inputs]:
        cohort, table = self._cohort, self._cohort.dataset.table
        try:
            if unit == "sequence" and len(cohort.splits.set_aside):
                parts = inner.same_walks(table, rows, split)
            else:
                parts = inner.hold_out(table, cohort.labels, rows, unit, self._seed(site))
        except ValueError as error:
            raise self._study.document.error(("validation",), f"{site.model}: {error}") from None
        return [Inputs(cohort.rows(part)) for part in parts]

    def _tuned(self, problem: Problem, trials: int, site: SearchSite) -> ModelSpec:
        search = Search(problem, trials, title=f"search {site.model}")
        _, search = self.searches.setdefault(search.key, (site, search))
        spec = problem.spec
        return ModelSpec(spec.model, spec.pretrained, search, spec.depends_on)
