"""Compiles a study's grid into the fewest jobs."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from gaitray.cell import Cell
from gaitray.jobs.base import Job
from gaitray.jobs.restore import Measure
from gaitray.jobs.runner import JobRunner
from gaitray.jobs.samples import Samples
from gaitray.jobs.search import Search
from gaitray.model import read_pretrained
from gaitray.planning.cohort import Cohort
from gaitray.planning.model_specs import ModelSpecs, SearchSite
from gaitray.planning.split_jobs import CLEAN, SplitJobs, Treatment, trained_for
from gaitray.spec.study import Study
from gaitray.store import Store

MAX_SCORES = 1_000_000  # cells times splits times seeds


@dataclass(frozen=True)
class Plan:
    study: Study
    cohort: Cohort
    jobs: dict[str, Job]  # by key; each comes after those it needs
    scores: dict[Cell, list[tuple[int, str]]]  # a split's number and its job's key, by seed
    # By treatment and protocol: a job's key and the occlusion's number within it.
    qualities: dict[tuple[str, str, str, str], list[tuple[str, int]]]
    searches: list[tuple[SearchSite, Search]]
    # By trained model, the key of each job that fits it. A restorer has no task or backbone.
    models: dict[Cell, list[tuple[int, str]]]
    pretrained: dict[str, Path]

    def stored_keys(self) -> list[str]:
        """Returns every key under which its jobs store something."""
        return [*self.jobs, *(key for _, job in self.searches for key in job.candidate_keys)]

    def job_runner(self, store: Store) -> JobRunner:
        weights = {key: read_pretrained(path) for key, path in self.pretrained.items()}
        samples = Samples(self.cohort.dataset.images, self.cohort.dataset.walks)
        return JobRunner(samples, weights, store, self.study.user_code)


def make_plan(study: Study, cohort: Cohort, feature_gb: float) -> Plan:
    splits, treatments = cohort.splits.splits, _treatments(study)
    axes = (list(cohort.labels), study.backbones, dict.fromkeys(study.file.train_on), treatments)
    seeds = study.file.validation.seeds
    if (
        size := len(splits) * seeds * np.prod([len(axis) for axis in axes], dtype=float)
    ) > MAX_SCORES:
        raise study.document.error(
            (),
            f"its cells, splits and seeds make {size:,.0f}, over the limit of {MAX_SCORES:,}.",
        )
    specs = ModelSpecs(study, cohort, feature_gb * 1e9)
    jobs: dict[str, Job] = {}
    qualities = defaultdict(list)
    # Sets that keep their order: a job with no randomness comes up again for every seed.
    scores: dict[Cell, dict[tuple[int, str], None]] = defaultdict(dict)
    models: dict[Cell, dict[tuple[int, str], None]] = defaultdict(dict)

    add = partial(add_job, jobs)
    for (number, split), replicate in product(enumerate(splits), range(seeds)):
        work = SplitJobs(study, cohort, specs, split, replicate=replicate)
        for treatment in treatments:
            tested, (name, mode, method) = work.tested(treatment), treatment
            if restore := tested.restore:
                part = (add(restore), restore.occlusions.index(tested.occlusion))
                qualities[*treatment, split.protocol].append(part)
                scope = restore.occlusions[0].family if mode == "general" else name
                restorer = Cell("", "", "clean", scope, mode, method, split.protocol)
                models[restorer][number, restore.key] = None
        for task, backbone, train_on, (occlusion, mode, method) in product(*axes):
            cell = Cell(task, backbone, train_on, occlusion, mode, method, split.protocol)
            key, fit = add(work.score(cell)), work.fit(cell)
            models[trained_for(cell)][number, fit.key if fit.stored else key] = None
            for subset in split.subsets:
                scores[cell._replace(subset=subset.name)][number, key] = None
    for protocol in dict.fromkeys(split.protocol for split in splits):
        rows = np.unique(np.concatenate([s.test for s in splits if s.protocol == protocol]))
        for name, rule in study.occlusions.items():
            job = Measure(rule, cohort.rows(rows), title="measure occluded images")
            qualities[name, "none", "none", protocol].append((add(job), 0))
    distinct = {name: list(dict.fromkeys(parts)) for name, parts in qualities.items()}
    searches = list(specs.searches.values())
    scored, fitted = ({cell: list(keys) for cell, keys in d.items()} for d in (scores, models))
    return Plan(study, cohort, jobs, scored, distinct, searches, fitted, specs.pretrained)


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
