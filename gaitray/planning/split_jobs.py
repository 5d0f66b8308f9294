"""The jobs of one split. Each is made once, however many cells it serves."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from gaitray.arrays import Array
from gaitray.cell import Cell
from gaitray.jobs.base import Job
from gaitray.jobs.classify import Fit, Match, Score
from gaitray.jobs.inputs import Inputs
from gaitray.jobs.ranking import MAX_PROBABILITIES, Rank
from gaitray.jobs.restore import Restore
from gaitray.model import is_random
from gaitray.occlusion import Occlusion
from gaitray.planning.cohort import Cohort
from gaitray.planning.model_specs import ModelSpecs
from gaitray.protocols import Split, deal
from gaitray.spec.study import Study
from gaitray.targets import Labels

Treatment = tuple[str, str, str]  # occlusion, mode, method
CLEAN: Treatment = ("clean", "none", "none")


def trained_for(cell: Cell) -> Cell:
    """Returns the cell that stands for this one's classifier, which may serve many."""
    if cell.train_on == "matched" and cell.occlusion != "clean":
        return cell
    train_on = "clean" if cell.train_on == "matched" else cell.train_on
    return Cell(cell.task, cell.backbone, train_on, protocol=cell.protocol)


class SplitJobs:
    def __init__(
        self,
        study: Study,
        cohort: Cohort,
        specs: ModelSpecs,
        split: Split,
        tuned_in: Split | None = None,  # another split, whose searches to use
        replicate: int = 0,  # which of `validation.seeds`; a model with no randomness has one fit
    ) -> None:
        self._study, self._cohort, self._specs, self._split = study, cohort, specs, split
        self._seed = (study.file.validation.seed, split.repeat)
        self._replicate = replicate
        self.tested = cache(self._tested)
        self._fit = cache(self._make_fit)
        self._classifier = cache(partial(specs.classifier, split=tuned_in or split))
        self._restorer = cache(partial(specs.restorer, split=tuned_in or split))
        self._halves = cache(self._inner_folds)

    def fit(self, cell: Cell) -> Fit:
        task, backbone, train_on, occlusion, mode, method, *_ = trained_for(cell)
        return self._fit(task, backbone, train_on, (occlusion, mode, method))

    def score(self, cell: Cell) -> Job:
        """Returns the job whose output holds the cell's predictions."""
        job, test = self._score(cell), self._split.test
        if not self._cohort.tasks[cell.task].ranks:
            return job
        if len(self._cohort.classes[cell.task]) <= MAX_PROBABILITIES:
            return job
        truth = self._cohort.labels_of(cell.task, self._cohort.rows(test))
        return Rank(replace(job, stored=False), truth, self._walks(), title=job.title)

    def _walks(self) -> Labels | None:
        """Numbers the test frames' walks. Frames that no subset counts make walks of their own."""
        if (walks := self._cohort.walks) is None:
            return None
        test = self._split.test
        counted = np.isin(test, np.concatenate(list(self._split.subsets.values())))
        return Labels(pd.MultiIndex.from_arrays([walks[test], counted]).factorize()[0])

    def _score(self, cell: Cell) -> Score | Match:
        fit, treatment = self.fit(cell), (cell.occlusion, cell.mode, cell.method)
        title = f"score {cell.backbone}" if fit.stored else f"{fit.title} and score it"
        probes = self._specs.with_features(self.tested(treatment), fit.spec.model)
        if self._split.gallery is None:
            return Score(fit, probes, title=title)
        rows = self._cohort.rows(self._split.gallery)
        gallery = self._specs.with_features(Inputs(rows), fit.spec.model)
        return Match(
            Score(fit, gallery, embeds=True, title=f"embed a gallery with {cell.backbone}"),
            self._cohort.labels_of(cell.task, rows),
            Score(fit, probes, embeds=True, title=f"embed probes with {cell.backbone}"),
            title="match probes",
        )

    def _tested(self, treatment: Treatment) -> Inputs:
        rows = self._cohort.rows(self._split.test)
        restore = self._restore(treatment, self._split.train, self._split.test, tested=True)
        return Inputs(rows, self._study.occlusions.get(treatment[0]), restore)

    def _make_fit(self, task: str, backbone: str, train_on: str, treatment: Treatment) -> Fit:
        spec = self._classifier(backbone, task)
        parts = self._training_inputs(task, treatment)
        if train_on == "mixed":
            parts += [Inputs(parts[0].rows, occlusion) for occlusion in self._study.mixed]
        labels = self._cohort.labels_of(task, *(part.rows for part in parts))
        if len(np.unique(labels.codes)) < 2:
            raise self._study.document.error(
                ("tasks",), f"a split would train on one class of '{task}': add subjects or folds."
            )
        return Fit(
            spec,
            tuple(self._specs.with_features(part, spec.model) for part in parts),
            labels,
            self._seed,
            self._replicate if is_random(spec.model) else 0,
            title=f"fit {backbone}" + (" on mixed images" if train_on == "mixed" else ""),
            # A matched classifier serves one cell, unless it has several galleries to embed.
            stored=train_on != "matched" or self._split.gallery is not None,
        )

    def _training_inputs(self, task: str, treatment: Treatment) -> list[Inputs]:
        occlusion, mode, method = treatment
        train = self._split.train
        folds = [(train, train)]
        if mode != "none" and self._study.restorers[method].model.learns:
            folds = self._halves()
        return [
            Inputs(
                self._cohort.rows(labelled),
                self._study.occlusions.get(occlusion),
                self._restore(treatment, taught, targets, tested=False),
            )
            for taught, targets in folds
            if len(labelled := self._cohort.labelled(task, targets))
        ]

    def _inner_folds(self) -> list[tuple[Array, Array]]:
        """Parts the training rows, so that none is restored by a restorer that saw its subject.

        A restorer does better on its own training images than it ever will on test images.
        """
        train, folds = self._split.train, self._study.file.restoration.cross_fit
        if folds == 1:
            return [(train, train)]
        subjects = self._cohort.dataset.table["subject"].iloc[train]
        rng = np.random.default_rng([*self._seed, 2])
        fold = deal(subjects, self._cohort.strata(train), folds, rng)
        return [(train[fold != number], train[fold == number]) for number in np.unique(fold)]

    def _restore(
        self, treatment: Treatment, train: Array, targets: Array, tested: bool
    ) -> Restore | None:
        name, mode, method = treatment
        if mode == "none":
            return None
        occlusion = self._study.occlusions[name]
        group: tuple[Occlusion, ...] = (occlusion,)
        if mode == "general":
            name, group = occlusion.family, self._study.family_of(occlusion)
        return Restore(
            self._restorer(method, name, group),
            group,
            self._cohort.rows(train),
            self._cohort.rows(targets),
            self._seed,
            measured=tested,
            replicate=self._replicate if is_random(self._study.restorers[method].model) else 0,
            title=f"restore with {mode} {method}" + ("" if tested else " for training"),
        )
