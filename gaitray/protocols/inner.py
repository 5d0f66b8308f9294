"""The folds on which a search compares its candidates. They never hold a test sample."""

import numpy as np
import pandas as pd

from gaitray.arrays import Array
from gaitray.protocols.folds import deal
from gaitray.protocols.split import Split

INNER_FOLDS = 3
ENOUGH_HELD_OUT = 200  # subjects in one fold; with fewer, every fold is held out in turn

Fold = tuple[Array, Array]  # training and held-out rows


def inner_folds(
    table: pd.DataFrame, strata: pd.DataFrame, rows: Array, unit: str, seed: tuple[int, int]
) -> list[Fold]:
    """Parts the rows into folds, keeping each `unit` together. `strata` is of those rows."""
    units = table[unit].iloc[rows].fillna("")
    if units.nunique() < 2:
        raise ValueError(
            f"a search must hold out a {unit}, and a split trains on just one: "
            "set `search_subjects`, to search on other people."
        )
    fold = deal(units, strata, INNER_FOLDS, np.random.default_rng([*seed, 1]))
    folds = [(rows[fold != number], rows[fold == number]) for number in np.unique(fold)]
    enough = table["subject"].iloc[folds[0][1]].nunique() >= ENOUGH_HELD_OUT
    return folds[:1] if enough else folds


def same_walks(table: pd.DataFrame, rows: Array, split: Split) -> list[Fold]:
    """Parts other people's rows into the walks that the split enrols, and those that it probes."""
    walk = table["sequence"]
    gallery = split.train if split.gallery is None else split.gallery
    enrolled, probed = (rows[walk[rows].isin(walk[part])] for part in (gallery, split.test))
    if not len(enrolled) or not len(probed):
        raise ValueError("the `search_subjects` that are set aside lack the protocol's walks.")
    return [(enrolled, probed)]
