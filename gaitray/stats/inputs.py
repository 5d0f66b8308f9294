"""Anyone's predictions, as arrays or as a table, checked and turned into arms."""

from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gaitray.arrays import Array
from gaitray.errors import InputError
from gaitray.stats.arm import Arm, contrast
from gaitray.stats.comparison import Comparison
from gaitray.stats.design import UNTESTED, Design, Metric, encode

KEYS = ["repeat", "sample", "subject", "label", "fold"]
_NOTHING = "the table holds no prediction: check how its rows were selected."


def compare(
    a: ArrayLike,
    b: ArrayLike,
    *,
    subject: ArrayLike,
    label: ArrayLike,
    fold: ArrayLike,
    metric: Metric = "balanced_accuracy",
    alpha: float = 0.05,
) -> Comparison:
    """Tests `a` minus `b`, under repeated cross-validation by subject.

    Args:
        a, b: `[repeat, sample]` correctness, from 0 to 1; NaN where a prediction is missing.
        subject, label: `[sample]`: whose each sample is, and its true class.
        fold: `[repeat, sample]`: the fold in which each sample was tested.
        metric: `balanced_accuracy` or `accuracy`. Subjects count equally in both.
        alpha: The significance level.
    """
    arms = [
        arm_from_arrays(correct, subject=subject, label=label, fold=fold, metric=metric)
        for correct in (a, b)
    ]
    return contrast(arms, (1, -1), alpha)


def compare_identification(
    a: ArrayLike, b: ArrayLike, *, subject: ArrayLike, alpha: float = 0.05
) -> Comparison:
    """Tests `a` minus `b` on one fixed set of probes.

    Args:
        a, b: `[seed, probe]` or `[probe]` correctness.
        subject, alpha: As for `compare`.
    """
    arms = [
        arm_from_arrays(correct, subject=subject, label=subject, fold=None, metric="accuracy")
        for correct in (a, b)
    ]
    return contrast(arms, (1, -1), alpha)


def compare_tables(
    a: pd.DataFrame, b: pd.DataFrame, *, metric: Metric = "balanced_accuracy", alpha: float = 0.05
) -> Comparison:
    """Tests `a` minus `b`, from two tables of predictions.

    Args:
        a, b: Tables as for `arm_from_table`.
        metric, alpha: As for `compare`.
    """
    return contrast([arm_from_table(table, metric=metric) for table in (a, b)], (1, -1), alpha)


def arm_from_arrays(
    correct: ArrayLike,
    *,
    subject: ArrayLike,
    label: ArrayLike,
    fold: ArrayLike | None,
    metric: Metric = "balanced_accuracy",
) -> Arm:
    """Makes one side of a comparison from arrays.

    Args:
        correct, subject, label, metric: As for `compare`, where `correct` is `a`.
        fold: As for `compare`, or None if every repeat tests on one fixed split.
    """
    values = np.atleast_2d(np.asarray(correct, dtype=float))
    if values.ndim != 2 or np.isnan(values).all() or ((values < 0) | (values > 1)).any():
        raise InputError("correctness must be a [repeat, sample] array of values from 0 to 1.")
    folds = None if fold is None else np.atleast_2d(np.asarray(fold))
    subject, label = np.asarray(subject), np.asarray(label)
    if folds is not None and folds.shape != values.shape:
        raise InputError(f"fold has shape {folds.shape}; correctness has {values.shape}.")
    for name, column in (("subject", subject), ("label", label)):
        if column.shape != values.shape[1:] or pd.isna(column).any():
            raise InputError(f"{name} must give a value for each of {values.shape[1]} samples.")
    return Arm(values, _design(np.arange(len(subject)), subject, label, folds), metric)


def arm_from_table(
    table: pd.DataFrame, *, metric: Metric = "balanced_accuracy", fixed_split: bool = False
) -> Arm:
    """Makes one side of a comparison from a table of one model's predictions.

    Args:
        table: Has `repeat, fold, sample, subject, label`, and `predicted` or a boolean `correct`.
        metric: As for `compare`.
        fixed_split: Whether every repeat tests on one split, so that `fold` is needless.
    """
    layout = Layout(table, fixed_split)
    correct = _correctness(table)
    if np.isnan(correct).all():
        raise InputError(_NOTHING)
    return layout.arm(correct, metric)


class Layout:
    """Where each row of a table belongs in an arm. Tables with the same keys can share one."""

    def __init__(self, table: pd.DataFrame, fixed_split: bool = False) -> None:
        for column in KEYS[:-1] if fixed_split else KEYS:
            if _column(table, column).isna().any():
                raise InputError(f"the predictions have an empty '{column}': fill it in every row.")
        if table.empty:
            raise InputError(_NOTHING)
        (repeat, repeats), (sample, samples) = encode(table["repeat"]), encode(table["sample"])
        if np.bincount(repeat * len(samples) + sample).max() > 1:
            raise InputError("a sample appears twice in one repeat: select the rows of one model.")
        self._place, self._shape = (repeat, sample), (len(repeats), len(samples))

        def by_sample(column: str) -> Array:
            codes, names = encode(table[column])
            last = self._grid(codes, UNTESTED).max(axis=0)
            if (last[sample] != codes).any():
                name = samples[sample[last[sample] != codes].min()]
                raise InputError(
                    f"sample {name} has more than one {column}: name samples uniquely."
                )
            return names[last]

        fold = None if fixed_split else self._grid(encode(table["fold"])[0].astype(float), np.nan)
        self._design = _design(samples, by_sample("subject"), by_sample("label"), fold)
        keys = table[["repeat"]].assign(fold=0 if fixed_split else table["fold"])
        self.splits = sorted(keys.drop_duplicates().itertuples(index=False, name=None))

    def arm(self, correct: Array, metric: Metric) -> Arm:
        """Makes an arm of each row's correctness: 1, 0, or NaN where nothing was predicted."""
        return Arm(self._grid(correct.astype(np.float32), np.nan), self._design, metric)

    def _grid(self, values: Array, empty: float) -> Array:
        filled = np.full(self._shape, empty, values.dtype)
        filled[self._place] = values
        return filled


def _column(table: pd.DataFrame, name: str) -> pd.Series:
    if name not in table:
        raise InputError(f"the predictions have no column '{name}': add it.")
    return table[name]


def _correctness(table: pd.DataFrame) -> Array:
    if "correct" in table:
        correct = pd.to_numeric(table["correct"], errors="coerce")
        if not correct[table["correct"].notna()].between(0, 1).fillna(False).all():
            raise InputError("the predictions' 'correct' must be true or false, or from 0 to 1.")
        return correct.to_numpy(float, na_value=np.nan)
    (label, labels), (predicted, names) = (
        encode(table["label"]),
        encode(_column(table, "predicted")),
    )
    if len(names) and (labels.dtype.kind == "U") != (names.dtype.kind == "U"):
        raise InputError("one of 'label' and 'predicted' is text, the other not: convert one.")
    code_of_prediction = np.append(pd.Index(labels).get_indexer(names), UNTESTED)[predicted]
    return np.where(predicted == UNTESTED, np.nan, code_of_prediction == label)


def _design(sample: Array, subject: Array, label: Array, fold: Array | None) -> Design:
    folds = None if fold is None else np.stack([encode(row)[0] for row in fold])
    return _shared(Design(sample, subject, label, folds))


@lru_cache(maxsize=16)
def _shared(design: Design) -> Design:
    """The first of equal designs, so that a grid's arms work out its weights once."""
    return design
