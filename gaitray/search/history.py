"""What a search has tried so far."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from gaitray.search.scores import Score, pooled_score


class Assignment(NamedTuple):
    """One stretch of training: a candidate on an inner fold, between two shares of its steps."""

    number: int
    settings: dict[str, Any]
    fold: int
    start: float
    share: float

    def earlier(self) -> "Assignment":
        """Returns the stretch that this one continues."""
        return self._replace(share=self.start)


@dataclass(frozen=True)
class Result:
    work: Assignment
    score: Score | None  # None if it diverged
    reached: float  # the share of its training; a model that cannot pause goes straight to 1
    spent: float  # in full trainings
    seconds: float = 0.0

    @classmethod
    def from_notes(cls, notes: dict[str, Any]) -> Self:
        score = notes["score"] and Score(**notes["score"])
        rest = (notes[name] for name in ("reached", "spent", "seconds"))
        return cls(Assignment(*notes["work"]), score, *rest)


@dataclass(frozen=True)
class Candidate:
    """One set of settings, with all its results."""

    results: list[Result]  # in the order of the stages

    @property
    def number(self) -> int:
        return self.results[0].work.number

    @property
    def settings(self) -> dict[str, Any]:
        return self.results[0].work.settings

    @cached_property
    def latest(self) -> dict[int, Result]:
        """By fold."""
        return {result.work.fold: result for result in self.results}

    @property
    def state(self) -> str:
        """`complete` or `failed`; or `pruned`, unless it is promoted."""
        if any(result.score is None for result in self.results):
            return "failed"
        return "complete" if all(r.reached >= 1 for r in self.latest.values()) else "pruned"

    @cached_property
    def score(self) -> Score:
        """Its latest, over the folds that it has tried. It must not have failed."""
        return pooled_score([self.latest[fold].score for fold in sorted(self.latest)])  # type: ignore[misc]

    def summary(self) -> dict[str, Any]:
        """Describes it as `candidates.csv` does."""
        failed = self.state == "failed"
        return {
            "number": self.number,
            "settings": self.settings,
            "state": self.state,
            "score": None if failed else self.score.value,
            "budget": round(sum(result.spent for result in self.results), 6),
            "signal": None if failed else self.score.signal,
            "above_chance": not failed and self.score.above_chance,
            "reached": round(min(result.reached for result in self.latest.values()), 2),
            "seconds": sum(result.seconds for result in self.results),
        }


class History:
    def __init__(self, results: Iterable[Result]) -> None:
        by_number = defaultdict(list)
        for result in results:
            by_number[result.work.number].append(result)
        self._candidates = [Candidate(by_number[number]) for number in sorted(by_number)]

    def __iter__(self) -> Iterator[Candidate]:
        return iter(self._candidates)
