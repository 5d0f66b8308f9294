"""Compiles a study's grid into the fewest jobs."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from gaitray.study.cohort import Cohort
from gaitray.study.jobs.base import Job, Workshop
from gaitray.study.jobs.restore import Measure
from gaitray.study.jobs.tune import Search
from gaitray.study.planner.recipes import Recipes, SearchSite
from gaitray.study.planner.splitwork import CLEAN, SplitWork, Treatment
from gaitray.study.record import Cell
from gaitray.study.spec.study import Study
from gaitray.study.store import Store

MAX_SCORES = 1_000_000  # cells times splits


@dataclass(frozen=True)
class Plan:
    study: Study
    cohort: Cohort
    jobs: dict[str, Job]  # by key; each comes after those it needs
    scores: dict[Cell, list[tuple[int, str]]]  # a split's number and its job's key
    # By treatment and protocol: a job's key and the occlusion's number within it.
    qualities: dict[tuple[str, str, str, str], list[tuple[str, int]]]
    searches: list[tuple[SearchSite, Search]]
    pretrained: dict[str, Path]

    def workshop(self, store: Store) -> Workshop:
        weights = {key: load_file(path) for key, path in self.pretrained.items()}
        return Workshop(self.cohort.dataset.images, weights, store)


def make_plan(study: Study, cohort: Cohort, feature_gb: float) -> Plan:
    splits, treatments = cohort.splits.splits, _treatments(study)
    axes = (list(cohort.labels), study.backbones, dict.fromkeys(study.file.train_on), treatments)
    if (size := len(splits) * np.prod([len(axis) for axis in axes], dtype=float)) > MAX_SCORES:
        raise study.document.error(
            (), f"its cells times its splits are {size:,.0f}, over the limit of {MAX_SCORES:,}."
        )
    recipes = Recipes(study, cohort, feature_gb * 1e9)
    jobs: dict[str, Job] = {}
    scores, qualities = defaultdict(list), defaultdict(list)

    add = partial(add_job, jobs)
    for number, split in enumerate(splits):
        work = SplitWork(study, cohort, recipes, split)
        for treatment in treatments:
            view = work.tested(treatment)
            if view.restore:
                part = (add(view.restore), view.restore.occlusions.index(view.occlusion))
                qualities[*treatment, split.protocol].append(part)
        for task, backbone, train_on, (occlusion, mode, method) in product(*axes):
            cell = Cell(task, backbone, train_on, occlusion, mode, method, split.protocol)
            key = add(work.score(cell))
            for subset in split.subsets:
                scores[cell._replace(subset=subset)].append((number, key))
    for protocol in dict.fromkeys(split.protocol for split in splits):
        tested = np.unique(np.concatenate([s.test for s in splits if s.protocol == protocol]))
        for name, rule in study.occlusions.items():
            job = Measure(rule, cohort.rows(tested), title="measure occluded images")
            qualities[name, "none", "none", protocol].append((add(job), 0))
    distinct = {name: list(dict.fromkeys(parts)) for name, parts in qualities.items()}
    searches = list(recipes.searches.values())
    return Plan(study, cohort, jobs, dict(scores), distinct, searches, recipes.pretrained)


def add_job(jobs: dict[str, Job], job: Job) -> str:
    """Adds a job after those it needs, and returns its key."""
    if job.key not in jobs:
        for need in job.needs:
            add_job(jobs, need)
        jobs[job.key] = job
    return job.key


def _treatments(study: Study) -> list[Treatment]:
    return [CLEAN] + [
        (occlusion, mode, method)
        for occlusion in study.occlusions
        for mode in dict.fromkeys(study.file.restoration.modes)
        for method in (["none"] if mode == "none" else study.restorers)
    ]
