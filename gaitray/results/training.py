"""What each trained model of the grid cost, and how its training went: from its jobs' notes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gaitray.cell import Cell
from gaitray.results.progress import Progress
from gaitray.store import DamagedError

CURVE_POINTS = 100
_MODEL = list(Cell._fields[:7])


class Training(NamedTuple):
    """One model's fits, on all the splits that are done."""

    splits: int
    fit_seconds: float  # of all of them together
    started: float  # seconds since the epoch
    ended: float
    curves: dict[str, list[tuple[int, float]]]  # by name: the step, and the mean over the fits


def summarise(notes: Sequence[dict[str, Any]]) -> Training | None:
    """Sums up the notes of a model's fits. None if none says what it cost, as in format 1."""
    if not (fits := [note for note in notes if "started" in note]):
        return None
    curves = defaultdict(list)
    for fit in fits:
        for name, points in fit.get("curves", {}).items():
            curves[name].append(np.array(points, float))
    return Training(
        len(fits),
        sum(fit["fit_seconds"] for fit in fits),
        min(fit["started"] for fit in fits),
        max(fit["started"] + fit["seconds"] for fit in fits),
        {name: _mean_curve(each) for name, each in curves.items()},
    )


def training_tables(progress: Progress) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns the tables of `models.csv` and `curves.csv`."""
    models, curves = [], []
    for model, fits in progress.index.models:
        try:
            notes = [progress.store.notes(key) for _, key in fits if key in progress.stored]
        except DamagedError:  # a model that nothing needs is not made again
            continue
        if found := summarise(notes):
            models.append((*model[:7], *found[:-1]))
            curves += [(*model[:7], n, *at) for n, curve in found.curves.items() for at in curve]
    return (
        pd.DataFrame(models, columns=[*_MODEL, *Training._fields[:-1]]),
        pd.DataFrame(curves, columns=[*_MODEL, "name", "step", "value"]),
    )


def _mean_curve(curves: list[Any]) -> list[tuple[int, float]]:
    """Averages at equal shares of training, since splits differ in their numbers of steps."""
    last = np.mean([curve[-1, 0] for curve in curves]) or 1
    first = np.mean([curve[0, 0] for curve in curves])
    steps = np.unique(np.linspace(first, last, min(CURVE_POINTS, len(curves[0]))).round())
    values = [np.interp(steps / last * curve[-1, 0], *curve.T) for curve in curves]
    return list(zip(steps.astype(int).tolist(), np.mean(values, axis=0).tolist(), strict=True))
