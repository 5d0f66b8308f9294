"""Reduces the scores of a large gallery to ranks, so that the store grows only with the probes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gaitray.arrays import Array
from gaitray.jobs.base import Job
from gaitray.jobs.classify import Match, Score
from gaitray.jobs.runner import JobRunner
from gaitray.keys import key_names
from gaitray.store import Output
from gaitray.targets import Labels, ranked

MAX_PROBABILITIES = 200  # of each sample; with more classes, only its best match and rank are kept
BLOCK = 1024  # probes in memory at a time
BY_WALK = "by_walk/"


@key_names("Rank", "scores", "truth", "walks")
@dataclass(frozen=True, eq=False)
class Rank(Job):
    """Stores each probe's `predicted` class and `rank`; under `by_walk/`, those of its walk."""

    kind = "score"

    scores: Score | Match  # which is not stored, and is never told the truth
    truth: Labels
    walks: Labels | None = None  # where probes are frames: each one's walk, from 0

    @property
    def uses_gpu(self) -> bool:
        return self.scores.uses_gpu

    @property
    def needs(self) -> tuple[Job, ...]:
        return self.scores.needs

    def run(self, runner: JobRunner) -> Output:
        truth, parts, sums = self.truth.codes, [], None
        for number, block in enumerate(self._blocks(runner)):
            rows, classes = slice(number * BLOCK, (number + 1) * BLOCK), block["classes"]
            parts.append(ranked(block, truth[rows]))
            if self.walks:
                if sums is None:
                    sums = np.zeros((self.walks.width, len(classes)))
                np.add.at(sums, self.walks.codes[rows], block["values"])
        arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        if self.walks and sums is not None:
            _, first, frames = np.unique(self.walks.codes, return_index=True, return_counts=True)
            pooled = ranked({"values": sums / frames[:, None], "classes": classes}, truth[first])
            arrays |= {BY_WALK + name: values[self.walks.codes] for name, values in pooled.items()}
        return Output(arrays)

    def _blocks(self, runner: JobRunner) -> Iterator[dict[str, Array]]:
        if not runner.store.has(self.scores.key):
            yield from self.scores.blocks(runner, BLOCK)
            return
        stored = runner.store.load(self.scores.key).arrays  # format 1 kept them all
        for start in range(0, len(stored["values"]), BLOCK):
            yield stored | {"values": stored["values"][start : start + BLOCK]}
