"""The split on which a search compares its candidates. It never holds a test sample."""

import numpy as np
import pandas as pd

from gaitray.arrays import Array
from gaitray.protocols.folds import deal
from gaitray.protocols.split import Split

INNER_FOLDS = 3  # a search holds out a third


def hold_out(
    table: pd.DataFrame, labels: pd.DataFrame, rows: Array, unit: str, seed: tuple[int, int]
) -> tuple[Array, Array]:
    """Parts the rows into training and held-out ones, keeping each `unit` together."""
    units = table[unit].iloc[rows].fillna("")
    if units.nunique() < 2:
        raise ValueError(
            f"a search must hold out a {unit}, and a split trains on just one: "
            "set `search_subjects`, to search on other people."
        )
    fold = deal(units, labels.iloc[rows], INNER_FOLDS, np.random.default_rng([*seed, 1]))
    return rows[fold != fold.min()], rows[fold == fold.min()]


def same_walks(table: pd.DataFrame, rows: Array, split: Split) -> tuple[Array, Array]:
    """Parts other people's rows into the walks that the split enrols, and those that it probes."""
    walk = table["sequence"]
    gallery = split.train if split.gallery is None else split.gallery
    enrolled, probed = (rows[walk[rows].isin(walk[part])] for part in (gallery, split.test))
    if not len(enrolled) or not len(probed):
        raise ValueError("the `search_subjects` that are set aside lack the protocol's walks.")
    return enrolled, probed
