"""What the models' training curves say."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gaitray.analysis.families import Verdict
from gaitray.arrays import Array
from gaitray.cell import Cell

IMPROVING = "still improving"
_LEVEL = "no longer improving"
_QUESTION = "training loss at the last step"
_PARTS = 5
_LEAST_FALL = 0.03  # of the loss's height above zero where training began


def loss_curves(curves: pd.DataFrame) -> dict[Cell, pd.Series]:
    """Returns each network's loss by step. A restorer has an empty task and backbone."""
    if curves.empty:
        return {}
    axes = list(Cell._fields[:7])
    rows = curves[curves["name"] == "loss"].fillna(dict.fromkeys(axes, "")).set_index("step")
    return {Cell._make([*key, ""]): own["value"] for key, own in rows.groupby(axes, sort=False)}


def convergence(curves: dict[Cell, pd.Series]) -> Iterator[Verdict]:
    """Judges each curve by how far it went from its fourth fifth to its last."""
    for model, curve in curves.items():
        if len(curve) >= _PARTS:
            first, *_, before, last = np.array_split(curve.to_numpy(), _PARTS)
            fall = float(before.mean() - last.mean())
            least = max(_LEAST_FALL * abs(first.mean()), 2 * _noise(before, last))
            detail = f"it went from {before.mean():.3g} to {last.mean():.3g} in the last fifth"
            yield Verdict(_QUESTION, model, IMPROVING if fall > least else _LEVEL, "", detail, fall)


def _noise(before: Array, last: Array) -> float:
    """Estimates the fall's standard error from successive points, which a slope does not sway."""
    scatter = np.diff(np.concatenate([before, last])).std() / 2**0.5
    return float(scatter * (1 / len(before) + 1 / len(last)) ** 0.5)
