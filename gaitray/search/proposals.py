"""Optuna's part: new settings to try, and how much each setting mattered."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from gaitray.search.space import Dimension, Space, frozen

Settings = dict[str, Any]


def propose(
    space: Space, defaults: Settings, tried: Sequence[tuple[Settings, float]], count: int, seed: int
) -> list[Settings]:
    """Draws a round of settings with TPE. It follows from its arguments alone.

    `tried` holds earlier settings with their scores, in which higher is better.
    """
    study = _study(space, tried, optuna.samplers.TPESampler(seed=seed, n_startup_trials=8))
    proposals = []
    for _ in range(count):  # those asked for and not yet told keep later ones away from them
        trial, settings = study.ask(), Settings()
        for name, dimension in space.items():
            if dimension.applies(defaults | settings):
                settings[name] = _suggest(trial, name, dimension)
        proposals.append(settings)
    return proposals


def importances(space: Space, tried: Sequence[tuple[Settings, float]]) -> dict[str, float]:
    """Returns each setting's share in what sets the best quarter of `tried` apart, by PED-ANOVA."""
    with warnings.catch_warnings(action="ignore"):
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
        return optuna.importance.get_param_importances(_study(space, tried), evaluator=evaluator)


def _study(space: Space, tried: Sequence[tuple[Settings, float]], sampler: Any = None) -> Any:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    distributions = {name: _distribution(dimension) for name, dimension in space.items()}
    for settings, score in tried:
        known = _inside(space, settings)
        used = {name: distributions[name] for name in known}
        study.add_trial(optuna.trial.create_trial(params=known, distributions=used, value=score))
    return study


def _inside(space: Space, settings: Mapping[str, Any]) -> Settings:
    """Converts settings to Optuna's. Defaults outside the space compete, but teach it nothing."""
    values = {name: frozen(value) for name, value in settings.items() if name in space}
    return {
        name: space[name].choices.index(value) if space[name].choices else value
        for name, value in values.items()
        if space[name].holds(value)
    }


def _distribution(dimension: Dimension) -> BaseDistribution:
    if dimension.choices:  # by position, since Optuna's choices cannot be tuples
        return CategoricalDistribution(range(len(dimension.choices)))
    if isinstance(dimension.low, int):
        return IntDistribution(dimension.low, int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)


def _suggest(trial: optuna.Trial, name: str, dimension: Dimension) -> Any:
    if dimension.choices:
        return dimension.choices[trial.suggest_categorical(name, range(len(dimension.choices)))]
    if isinstance(dimension.low, int):
        return trial.suggest_int(name, dimension.low, int(dimension.high), log=dimension.log)
    return trial.suggest_float(name, dimension.low, dimension.high, log=dimension.log)
