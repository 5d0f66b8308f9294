"""The scores of a number: its mean absolute error, cumulative score, and error by band."""

from dataclasses import dataclass
from math import floor, log10

import numpy as np
import pandas as pd

from gaitray.arrays import Array
from gaitray.stats import Arm
from gaitray.stats.design import sample_weights
from gaitray.tasks.scores import Scores

WITHIN = (1, 5, 10)  # the cumulative scores of cells.csv
BANDS = 10  # at most, roughly
_ROUNDING = 1 + 1e-6  # an error of exactly the limit is within it, though a model has 32 bits


@dataclass(frozen=True, kw_only=True)
class Errors(Scores):
    guess: Arm

    @property
    def overall(self) -> dict[str, float]:
        shares = cumulative(self.arm, np.array(WITHIN))
        within = {f"cs{limit}": float(share) for limit, share in zip(WITHIN, shares, strict=True)}
        return {"mae": self.arm.accuracy, "guess_mae": self.guess.accuracy} | within

    @property
    def metrics(self) -> tuple[str, ...]:
        return ("mae",)


def cumulative(arm: Arm, limits: Array) -> Array:
    """Returns the share of predictions that err by at most each limit. Subjects count equally."""
    errors, design = arm.by_seed.reshape(-1, arm.correct.shape[1]), arm.design
    made = ~np.isnan(errors)
    weights = (made * design.weights["mae"] / made.sum(0))[made]
    first = np.searchsorted(limits * _ROUNDING, errors[made])  # the first limit that each is within
    return np.bincount(first, weights, len(limits) + 1).cumsum()[:-1] / weights.sum()


def by_band(arm: Arm) -> pd.DataFrame:
    """Returns `low`, `high`, `subjects` and `mae` for round bands of the true number."""
    numbers, subject = arm.design.numbers, arm.design.subject
    assert numbers is not None
    width = round_up(np.ptp(numbers) / BANDS or 1)
    band, error, rows = np.floor(np.round(numbers / width, 9)), arm.correct.mean(axis=0), []
    for number in np.unique(band):
        own = subject[band == number]
        mae = sample_weights(own, np.zeros_like(own), "mae") @ error[band == number]
        rows.append((number * width, (number + 1) * width, len(np.unique(own)), mae))
    return pd.DataFrame(rows, columns=["low", "high", "subjects", "mae"])


def round_up(value: float) -> float:
    """Returns the least of 1, 2 or 5 times a power of ten that is no less than `value`."""
    power = 10.0 ** floor(log10(value))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= value)
