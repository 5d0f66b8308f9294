"""Cross-validation: folds that are dealt by subject, by image, or by the user."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from natsort import natsorted

from gaitray.arrays import Array
from gaitray.cell import Subset
from gaitray.protocols.split import Split


def deal(units: pd.Series, labels: pd.DataFrame, folds: int, rng: np.random.Generator) -> Array:
    """A fold for each row. A unit's rows stay together, and folds are stratified jointly."""
    unit, names = pd.factorize(units, sort=True)
    classes = pd.get_dummies(labels[sorted(labels)]).to_numpy(bool)  # [row, class of any task]
    holds = np.zeros((len(names), classes.shape[1]), bool)
    np.logical_or.at(holds, unit, classes)
    strata, stratum = np.unique(np.packbits(holds, axis=1), axis=0, return_inverse=True)
    fold = np.empty(len(names), int)
    load, size = np.zeros((folds, holds.shape[1])), np.zeros(folds)
    scarcity = 1 / holds.sum(0)
    for number in rng.permutation(len(strata)):
        members = rng.permutation(np.flatnonzero(stratum == number))
        held = holds[members[0]]
        # A stratum's odd members go to the folds that are shortest of its classes.
        order = np.lexsort((rng.random(folds), size, load @ (held * scarcity)))
        fold[members] = np.resize(order, len(members))
        added = np.bincount(fold[members], minlength=folds)
        load += np.outer(added, held)
        size += added
    return fold[unit]


def dealt_splits(
    protocol: str, units: pd.Series, labels: pd.DataFrame, folds: int, repeats: int, seed: int
) -> Iterator[Split]:
    rows = units.index.to_numpy()
    for repeat in range(repeats):
        fold = deal(units, labels, folds, np.random.default_rng([seed, repeat]))
        yield from _splits(protocol, repeat, rows, fold)


def given_splits(table: pd.DataFrame, columns: Sequence[str], repeats: int) -> Iterator[Split]:
    """The user's folds, a column for each repeat; further repeats go round the columns again."""
    for column in columns:
        require_own_folds(table, column)
    for repeat in range(repeats):
        given = table[columns[repeat % len(columns)]]
        fold = pd.Index(natsorted(given.unique())).get_indexer(given)
        yield from _splits("subjects", repeat, table.index.to_numpy(), fold)


def require_own_folds(table: pd.DataFrame, column: str) -> None:
    """Raises ValueError unless the column gives each subject one of several folds."""
    if len(lacking := table["sample"][table[column].isna()]):
        raise ValueError(f"sample {lacking.iloc[0]} has no '{column}': give each a fold.")
    spread = table.groupby("subject")[column].nunique()
    if spread.max() > 1:
        raise ValueError(
            f"subject {spread.idxmax()} is in several folds of '{column}', which would leak: "
            "give each subject one fold."
        )
    if table[column].nunique() < 2:
        raise ValueError(f"the column '{column}' holds one fold: at least two are needed.")


def _splits(protocol: str, repeat: int, rows: Array, fold: Array) -> Iterator[Split]:
    for number in range(fold.max() + 1):
        test = rows[fold == number]
        yield Split(protocol, repeat, number, rows[fold != number], test, {Subset(): test})
