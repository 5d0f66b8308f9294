"""How far, and for whom, each model of a number errs on clean images."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gaitray.analysis.grid import Grid
from gaitray.cell import Cell
from gaitray.tasks.errors import by_band, cumulative, round_up

GUESS = "constant guess"
_STEPS = 100


class Breakdown(NamedTuple):
    """Each table has a column for the constant guess, and then one for each backbone."""

    cumulative: pd.DataFrame  # by limit, from 0: the share of predictions within it
    bands: pd.DataFrame  # by `low`, `high` and `subjects`: the mean absolute error


def breakdown(grid: Grid, cells: list[Cell]) -> Breakdown | None:
    """Describes finished cells that differ in their backbone. None unless they are of a number."""
    if (guess := grid.guess(cells[0])) is None:
        return None
    arms = [guess, *(grid.arms[cell] for cell in cells)]
    names = [GUESS, *(cell.backbone for cell in cells)]
    reach = grid.task(cells[0]).usual_reach or round_up(2 * guess.design.scale)
    limits = np.linspace(0, reach, _STEPS + 1)
    shares = pd.DataFrame(np.transpose([cumulative(arm, limits) for arm in arms]), limits, names)
    bands = [by_band(arm).set_index(["low", "high", "subjects"])["mae"] for arm in arms]
    return Breakdown(shares, pd.concat(bands, axis=1, keys=names))
