"""One sequential search. Given the same scores it makes the same proposals, so it resumes by
replaying the candidates that it has already tried."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import optuna
from optuna.trial import TrialState

from gaitray.model import DivergedError
from gaitray.search.space import Dimension, Space

# A candidate is looked at after 1/9 and 3/9 of its training; a third go on each time.
STEPS, RUNGS = 9, (1, 3)

# Called with the share of training done and a function that scores the model as it stands.
Watch = Callable[[float, Callable[[], float]], None]
Objective = Callable[[dict[str, Any], Watch], float]


@dataclass(frozen=True)
class Candidate:
    settings: dict[str, Any]
    state: Literal["complete", "pruned", "failed"]
    score: float | None  # higher is better; a pruned candidate's last
    curve: list[float]  # the score at each rung reached
    budget: float  # the share of a full training that it used


def optimise(
    space: Space,
    defaults: dict[str, Any],
    objective: Objective,
    *,
    trials: int,
    seed: int,
    tried: Sequence[Candidate] = (),
) -> Iterator[Candidate]:
    """Yields the candidates that come after `tried`. The first of all is the defaults."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=6),
        pruner=optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=3),
    )
    for number in range(trials):
        if number == 0:
            settings = {name: defaults[name] for name in space}
            # Defaults outside the space still compete, but teach the sampler nothing.
            inside = {
                n: d for n, d in space.items() if d.applies(defaults) and d.holds(defaults[n])
            }
            study.enqueue_trial(
                {
                    n: d.choices.index(defaults[n]) if d.choices else defaults[n]
                    for n, d in inside.items()
                }
            )
            trial = study.ask()
            _propose(trial, inside, defaults)
        else:
            trial = study.ask()
            settings = _propose(trial, space, defaults)
        if number < len(tried):
            candidate = tried[number]
            for rung, score in zip(RUNGS, candidate.curve, strict=False):
                _prunes(trial, rung, score)
        else:
            candidate = _evaluate(trial, settings, objective)
            yield candidate
        if candidate.state == "complete":
            study.tell(trial, candidate.score)
        else:
            # The sampler ignores failed trials; told as pruned, it learns to avoid them.
            study.tell(trial, state=TrialState.PRUNED)


def _propose(trial: optuna.Trial, space: Space, defaults: dict[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name, dimension in space.items():
        if dimension.applies(defaults | settings):
            settings[name] = _suggest(trial, name, dimension)
    return settings


def _suggest(trial: optuna.Trial, name: str, dimension: Dimension) -> Any:
    if dimension.choices:  # by position, since Optuna's choices cannot be tuples
        return dimension.choices[trial.suggest_categorical(name, range(len(dimension.choices)))]
    if isinstance(dimension.low, int):
        return trial.suggest_int(name, dimension.low, int(dimension.high), log=dimension.log)
    return trial.suggest_float(name, dimension.low, dimension.high, log=dimension.log)


def _prunes(trial: optuna.Trial, rung: int, score: float) -> bool:
    trial.report(score, rung)
    return trial.should_prune()


def _evaluate(trial: optuna.Trial, settings: dict[str, Any], objective: Objective) -> Candidate:
    curve: list[float] = []
    used = 0.0

    def watch(done: float, score: Callable[[], float]) -> None:
        nonlocal used
        used = done
        if len(curve) < len(RUNGS) and RUNGS[len(curve)] / STEPS <= done < 1:
            curve.append(score())
            if _prunes(trial, RUNGS[len(curve) - 1], curve[-1]):
                raise optuna.TrialPruned

    try:
        return Candidate(settings, "complete", objective(settings, watch), curve, 1.0)
    except optuna.TrialPruned:
        return Candidate(settings, "pruned", curve[-1], curve, used)
    except DivergedError:
        return Candidate(settings, "failed", None, curve, used)
