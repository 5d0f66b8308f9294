"""Which candidates a search trains, how far, and which it chooses.

Each decision follows from results that a fixed schedule names, never from the order in which they
arrive. So a search is the same on any number of workers, and after any interruption.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gaitray.keys import key_names
from gaitray.search.history import Assignment, Candidate, History
from gaitray.search.scores import Score
from gaitray.search.space import Space

VERSION = 1  # raise it when a change here changes which candidates are tried or chosen
REDUCTION = 3  # each rung trains this many times as far, and this many times fewer candidates
SMALLEST_ROUND = 16
SIGNAL_WEIGHT = 0.25  # in the final choice, beside the reported score
CLEARLY = 1.0  # standard errors by which a candidate must beat the defaults


@key_names("Stage", "start", "share", "first", "count", "folds", "reads")
@dataclass(frozen=True)
class Stage:
    """A round of new candidates if `start` is 0, or else a rung for the best of them."""

    start: float  # the share of their training that its candidates have had
    share: float  # and will have had
    first: int  # the number of a round's first candidate
    count: int  # of a whole round, however few of them the search wants; of all, at a rung
    folds: int
    reads: int  # how many of the earliest stages its decision rests on


def stages(trials: int, prune_after: float, folds: int) -> Iterator[tuple[Stage, int]]:
    """Yields the schedule: each stage, with the most stretches of training that it can have."""
    first = rounds = 0
    while first < trials:
        count = max(SMALLEST_ROUND, first // 2)
        # A round ignores the one before it, so that workers need not wait for that to end.
        stage = Stage(0.0, prune_after, first, count, folds, max(rounds - 1, 0))
        yield stage, folds * min(count, trials - first)
        first, rounds = first + count, rounds + 1
    start = prune_after
    while start < 1:
        share = REDUCTION * start if REDUCTION * start < 0.8 else 1.0
        yield Stage(start, share, 0, trials, folds, rounds), folds * trials
        start, rounds = share, rounds + 1


def decide(
    stage: Stage, history: History, space: Space, defaults: dict[str, Any], seed: int
) -> list[Assignment]:
    """Returns the training that a stage does. The first candidate of all is the defaults."""
    if stage.start:
        chosen = {c.number: c.settings for c in _promoted(_waiting(stage, history))}
    else:
        from gaitray.search.proposals import propose

        own = [] if stage.first else [{name: defaults[name] for name in space}]
        worst = min((c.score.signal for c in history if c.state != "failed"), default=0) - 1
        tried = [(c.settings, worst if c.state == "failed" else c.score.signal) for c in history]
        new = propose(space, defaults, tried, stage.count - len(own), seed + stage.first)
        chosen = dict(enumerate(own + new, stage.first))
    return [
        Assignment(number, settings, fold, stage.start, stage.share)
        for number, settings in chosen.items()
        for fold in range(stage.folds)
    ]


def pruned_by(stage: Stage, history: History, work: list[Assignment]) -> list[Candidate]:
    going_on = {one.number for one in work}
    return [c for c in _waiting(stage, history) if c.number not in going_on]


def choose(history: History) -> int | None:
    """Returns the best candidate if it is clearly better than the defaults, and else those."""
    complete = [candidate for candidate in history if candidate.state == "complete"]
    if not complete:
        return None
    best, default = max(complete, key=lambda c: round(_merit(c).sum(), 9)), complete[0]
    if default.number != 0:  # the defaults diverged
        return best.number
    gain = _merit(best) - _merit(default)
    clear = gain.sum() > CLEARLY * best.score.standard_error(gain) + 1e-9
    return best.number if clear and best.score.above_chance else 0


def _merit(candidate: Candidate) -> Any:
    """Returns each subject's share. The signal steadies a score that moves in coarse steps."""
    return np.array(candidate.score.values) + SIGNAL_WEIGHT * np.array(candidate.score.signals)


def _waiting(stage: Stage, history: History) -> list[Candidate]:
    """Returns the candidates that are paused at the stage's rung."""
    paused = (candidate for candidate in history if candidate.state == "pruned")
    return [candidate for candidate in paused if candidate.results[-1].work.share == stage.start]


def _promoted(waiting: list[Candidate]) -> list[Candidate]:
    """Keeps the best third and the defaults. Scores that say nothing prune nothing."""
    if not _differ([candidate.score for candidate in waiting]):
        return waiting
    signals = sorted((candidate.score.signal for candidate in waiting), reverse=True)
    least = signals[math.ceil(len(waiting) / REDUCTION) - 1]
    return [c for c in waiting if c.score.signal >= least or c.number == 0]


def _differ(scores: list[Score]) -> bool:
    """Whether the signals vary at least twice as much as the choice of subjects explains."""
    if len(scores) < 2:
        return False
    shares = np.array([score.signals for score in scores])
    shares -= shares.mean(0)
    noise = np.mean([scores[0].standard_error(one) ** 2 for one in shares])
    return bool(np.mean(shares.sum(1) ** 2) > 2 * noise + 1e-18)
