"""A search as jobs: for each stage a decision and its slots of training, and then the choice.

The graph is fixed before anything runs. A decision says which candidate each slot trains, and a
slot that it leaves empty does nothing.
"""

import time
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from gaitray.jobs.base import Job
from gaitray.jobs.checkpoints import StoredCheckpoints
from gaitray.jobs.model_spec import with_settings
from gaitray.jobs.pausing import PausedError, Pausing
from gaitray.jobs.problems import Problem
from gaitray.jobs.runner import JobRunner
from gaitray.keys import digest, key_names
from gaitray.model import DivergedError
from gaitray.search import policy
from gaitray.search.history import Assignment, History, Result
from gaitray.search.policy import Stage
from gaitray.search.scores import Score
from gaitray.store import Output


@key_names("SearchJob", "problem", "after")
@dataclass(frozen=True, eq=False)
class SearchJob(Job):
    """A step of a search. It reads the results of the jobs that it comes `after`."""

    problem: Problem
    after: tuple[Job, ...]
    after_keys: list[str] = field(init=False, compare=False)

    def __post_init__(self) -> None:
        vars(self)["after_keys"] = [job.key for job in self.after]

    def __getstate__(self) -> dict[str, Any]:
        # Workers need only the keys. With the jobs, each would be sent the whole search.
        return super().__getstate__() | {"after": (), "needs": ()}

    def history(self, runner: JobRunner) -> History:
        notes = (runner.store.notes(key) for key in self.after_keys)
        return History(Result.from_notes(note["result"]) for note in notes if note.get("result"))

    def weights(self, runner: JobRunner, work: Assignment) -> StoredCheckpoints:
        key = result_key(self.problem, work)
        return StoredCheckpoints(runner.store, key, runner.device, runner.checkpoint_seconds)


@key_names("Decide", "stage")
@dataclass(frozen=True, eq=False)
class Decide(SearchJob):
    """Proposes a round of candidates, or promotes some.

    Notes the `assignments` of its slots, and the candidates that have `ended` so far.
    """

    kind = "decide"
    is_light = True
    version = policy.VERSION

    stage: Stage

    def run(self, runner: JobRunner) -> Output:
        problem, history = self.problem, self.history(runner)
        seed = runner.context(problem.key, None).seed
        work = policy.decide(
            self.stage, history, dict(problem.space), vars(problem.spec.model), seed
        )
        pruned = policy.pruned_by(self.stage, history, work)
        for result in (result for c in pruned for result in c.latest.values()):
            self.weights(runner, result.work).remove()
        ended = [c.summary() for c in (*pruned, *(c for c in history if c.state != "pruned"))]
        return Output(notes={"assignments": [one._asdict() for one in work], "ended": ended})


@key_names("TrainCandidate", "slot")
@dataclass(frozen=True, eq=False)
class TrainCandidate(SearchJob):
    """Trains a candidate on one fold up to a rung, from where it paused. Notes its `result`."""

    kind = "candidate"

    slot: int
    likely_share: float = field(compare=False)  # of a full training, for estimates

    @property
    def uses_gpu(self) -> bool:
        return self.problem.spec.model.uses_gpu

    def run(self, runner: JobRunner) -> Output:
        assignments = runner.store.notes(self.after_keys[0])["assignments"]
        if self.slot >= len(assignments):
            return Output()
        work = Assignment(**assignments[self.slot])
        # Kept apart from the slot too: with more trials, another slot may be given the same work.
        if not runner.store.has(key := result_key(self.problem, work)):
            self._train(runner, work)
        return Output(notes={"result": runner.store.notes(key)})

    def _train(self, runner: JobRunner, work: Assignment) -> None:
        problem, fold = self.problem, self.problem.folds[work.fold]
        own, earlier = self.weights(runner, work), self.weights(runner, work.earlier())
        pausing, start = (
            Pausing(own, earlier if work.start else None, work.share),
            time.perf_counter(),
        )
        # Candidates share a seed, so that they differ by their settings and not by luck.
        context = runner.context(digest([problem.key, work.fold]), problem.spec.pretrained)
        score: Score | None
        try:
            model = _candidate(problem, work.settings)
            scorer = problem.scorer(runner, model, fold)
            report = pausing.reporter(context.report, scorer)
            watched = replace(context, report=report, checkpoints=pausing)
            score = runner.timed(scorer, runner.timed(problem.fit, runner, model, fold, watched))
            reached = 1.0
        except PausedError:
            score, reached = pausing.score, pausing.done
        except DivergedError:
            score, reached = None, pausing.done
        spent = max(reached - work.start * pausing.resumed, 0)
        result = Result(work, score, reached, spent, time.perf_counter() - start)
        runner.store.save(result_key(problem, work), Output(notes=asdict(result)))
        pausing.finish()


@key_names("ChooseCandidate", "trials")
@dataclass(frozen=True, eq=False)
class Search(SearchJob):
    """Notes all its `candidates`, and the number of the `chosen` one."""

    kind = "search"
    is_light = True

    trials: int

    def run(self, runner: JobRunner) -> Output:
        history = self.history(runner)
        if (chosen := policy.choose(history)) is None:
            raise DivergedError("every candidate of the search diverged")
        return Output(notes={"candidates": [c.summary() for c in history], "chosen": chosen})

    @property
    def candidate_keys(self) -> list[str]:
        """What the keys of its candidates' results and weights start with."""
        return [digest([self.problem.key, number]) for number in range(self.trials)]


def search_jobs(problem: Problem, trials: int, prune_after: float, name: str) -> Search:
    """Builds the graph of a search, and returns its last job."""
    slots: list[list[Job]] = []  # by stage
    decisions: list[Job] = []
    for stage, count in policy.stages(trials, prune_after, len(problem.folds)):
        read = tuple(job for earlier in slots[: stage.reads] for job in earlier)
        decisions.append(Decide(problem, read, stage, title=f"choose candidates for {name}"))
        title = f"train a candidate for {name} to {stage.share:.0%}"
        after, likely = (decisions[-1],), count * prune_after / stage.share + stage.folds
        shares = [(stage.share - stage.start) * (slot < likely) for slot in range(count)]
        slots.append([TrainCandidate(problem, after, *at, title=title) for at in enumerate(shares)])
    every = (*decisions, *(job for stage in slots for job in stage))
    return Search(problem, every, trials, title=f"search {name}")


def result_key(problem: Problem, work: Assignment) -> str:
    what = digest([work.settings, work.fold, work.share])[:12]
    return f"{digest([problem.key, work.number])}.{what}"


def _candidate(problem: Problem, settings: dict[str, Any]) -> Any:
    try:
        return with_settings(problem.spec.model, settings)
    except ValueError as error:  # values that are each valid may not be together
        raise DivergedError(error) from error
