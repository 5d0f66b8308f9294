"""Each model's recipe in a split: its pretrained weights and the search that tunes it."""

from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from gaitray.arrays import Array
from gaitray.classifiers import Classifier
from gaitray.model import Model
from gaitray.occlusion import Occlusion
from gaitray.restorers import Restorer
from gaitray.study.cohort import Cohort
from gaitray.study.jobs.recipe import Recipe
from gaitray.study.jobs.tune import ClassifierProblem, Problem, RestorerProblem, Search
from gaitray.study.jobs.view import View
from gaitray.study.keys import digest
from gaitray.study.planner.features import Features
from gaitray.study.protocols import Split, deal
from gaitray.study.record import IDENTITY
from gaitray.study.spec.study import Study

M = TypeVar("M", bound=Model)

INNER_FOLDS = 3  # a search holds out a third of its subjects


class SearchSite(NamedTuple):
    model: str
    scope: str  # the task, or a restorer's occlusion or family
    protocol: str
    repeat: int
    fold: int


class Recipes:
    def __init__(self, study: Study, cohort: Cohort, feature_budget: float) -> None:
        self._study, self._cohort = study, cohort
        self._features = Features(cohort, feature_budget)
        self._plain: dict[str, Recipe] = {}
        self.pretrained: dict[str, Path] = {}
        self.searches: dict[str, tuple[SearchSite, Search]] = {}

    def view(self, view: View, model: Classifier) -> View:
        """The view, with the stored features that this classifier reads."""
        return self._features.attach(view, [self.plain(e) for e in model.extractors()])

    def plain(self, model: M) -> Recipe[M]:
        if (name := digest(model)) not in self._plain:
            file = model.pretrained_file()
            self._plain[name] = Recipe(model, digest(file) if file else None)
            if file:
                self.pretrained[digest(file)] = file
        return self._plain[name]

    def classifier(self, name: str, task: str, split: Split) -> Recipe[Classifier]:
        choice, cohort = self._study.backbones[name], self._cohort
        recipe = self.plain(choice.model)
        if not choice.space:
            return recipe
        site = self._site(name, task, split)
        rows = cohort.labelled(task, self._pool(split))
        if task != IDENTITY:
            inner = self._inner(rows, "subject", site)
        elif len(cohort.splits.set_aside):
            inner = self._rehearsed(rows, split)
        else:
            inner = self._inner(rows, "sequence", site)
        train, held_out = (self.view(View(cohort.rows(part)), choice.model) for part in inner)
        labels = (cohort.labels_of(task, view.rows) for view in (train, held_out))
        space = tuple(choice.space.items())
        problem = ClassifierProblem(recipe, space, train, held_out, self._seed(site), *labels)
        return self._tuned(problem, choice.trials, site)

    def restorer(
        self, name: str, scope: str, occlusions: tuple[Occlusion, ...], split: Split
    ) -> Recipe[Restorer]:
        choice = self._study.restorers[name]
        recipe = self.plain(choice.model)
        if not choice.space:
            return recipe
        site = self._site(name, scope, split)
        train, held_out = (
            View(self._cohort.rows(rows))
            for rows in self._inner(self._pool(split), "subject", site)
        )
        space = tuple(choice.space.items())
        problem = RestorerProblem(recipe, space, train, held_out, self._seed(site), occlusions)
        return self._tuned(problem, choice.trials, site)

    def _pool(self, split: Split) -> Array:
        aside = self._cohort.splits.set_aside
        return aside if len(aside) else split.train

    def _site(self, name: str, scope: str, split: Split) -> SearchSite:
        if len(self._cohort.splits.set_aside):
            return SearchSite(name, f"{scope} {split.enrolled}".strip(), "set-aside", 0, 0)
        if split.enrolled and split.gallery is None:  # such splits share a fold number
            scope = f"{scope} {next(iter(split.subsets))}"
        return SearchSite(name, scope, split.protocol, split.repeat, split.fold)

    def _seed(self, site: SearchSite) -> tuple[int, int]:
        return self._study.file.validation.seed, site.repeat

    def _inner(self, rows: Array, unit: str, site: SearchSite) -> tuple[Array, Array]:
        units = self._cohort.dataset.table[unit].iloc[rows].fillna("")
        if units.nunique() < 2:
            raise self._study.document.error(
                ("validation",),
                f"a search for {site.model} must hold out a {unit}, and a split trains on just "
                "one: set `search_subjects`, to search on other people.",
            )
        rng = np.random.default_rng([*self._seed(site), 1])
        fold = deal(units, self._cohort.labels.iloc[rows], INNER_FOLDS, rng)
        return rows[fold != fold.min()], rows[fold == fold.min()]

    def _rehearsed(self, rows: Array, split: Split) -> tuple[Array, Array]:
        """The split's enrolled and probed walks, of other people."""
        walk = self._cohort.dataset.table["sequence"]
        gallery = split.train if split.gallery is None else split.gallery
        enrolled, probed = (rows[walk[rows].isin(walk[part])] for part in (gallery, split.test))
        if not len(enrolled) or not len(probed):
            raise self._study.document.error(
                ("validation", "search_subjects"), "those set aside lack the protocol's walks."
            )
        return enrolled, probed

    def _tuned(self, problem: Problem, trials: int, site: SearchSite) -> Recipe:
        search = Search(problem, trials, title=f"search {site.model}")
        _, search = self.searches.setdefault(search.key, (site, search))
        return Recipe(problem.recipe.model, problem.recipe.pretrained, search)
