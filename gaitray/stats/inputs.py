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
    fold: ArrayLike | None,
    metric: Metric = "balanced_accuracy",
    alpha: float = 0.05,
) -> Comparison:
    """Tests `a` minus `b`, under cross-validation by subject, or on a fixed split.

    Args:
        a, b: `[repeat, sample]` or `[repeat, seed, sample]`: correctness from 0 to 1 or, for `mae`,
            absolute errors. NaN where a prediction is missing.
        subject, label: `[sample]`: whose each sample is, and its true class or number.
        fold: `[repeat, sample]`: the fold in which each sample was tested. None for a fixed split.
        metric: `balanced_accuracy`, `accuracy` or `mae`. Subjects count equally in all.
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
        correct, subject, label, fold, metric: As for `compare`, where `correct` is `a`.
    """
    values, numeric = np.atleast_2d(np.asarray(correct, dtype=float)), metric == "mae"
    values = values[:, None] if values.ndim == 2 else values
    wrong = (values < 0) | (np.isinf(values) if numeric else values > 1)
    if values.ndim != 3 or np.isnan(values).all() or wrong.any():
        what, span = ("errors", "of 0 or more") if numeric else ("correctness", "from 0 to 1")
        raise InputError(
            f"{what} must be a [repeat, sample] or [repeat, seed, sample] array of values {span}."
        )
    folds, shape = None if fold is None else np.atleast_2d(np.asarray(fold)), values.shape[::2]
    subject, label = np.asarray(subject), np.asarray(label)
    if folds is not None and folds.shape != shape:
        raise InputError(f"fold has shape {folds.shape}; the repeats and samples are {shape}.")
    for name, column in (("subject", subject), ("label", label)):
        if column.shape != shape[1:] or pd.isna(column).any():
            raise InputError(f"{name} must give a value for each of {shape[1]} samples.")
    return _averaged(values, _design(np.arange(shape[1]), subject, label, folds, numeric), metric)


def arm_from_table(
    table: pd.DataFrame, *, metric: Metric = "balanced_accuracy", fixed_split: bool = False
) -> Arm:
    """Makes one side of a comparison from a table of one model's predictions.

    Args:
        table: Has `repeat, fold, sample, subject, label`, and `predicted` or a boolean `correct`.
            With several fits of a split, it has `seed` too.
        metric: As for `compare`.
        fixed_split: Whether every repeat tests on one split, so that `fold` is needless.
    """
    layout = Layout(table, fixed_split, numeric=metric == "mae")
    correct = _errors(table) if metric == "mae" else _correctness(table)
    if np.isnan(correct).all():
        raise InputError(_NOTHING)
    return layout.arm(correct, metric)


class Layout:
    """Where each row of a table belongs in an arm. Tables with the same keys can share one."""

    def __init__(
        self, table: pd.DataFrame, fixed_split: bool = False, numeric: bool = False
    ) -> None:
        for column in KEYS[:-1] if fixed_split else KEYS:
            if _column(table, column).isna().any():
                raise InputError(f"the predictions have an empty '{column}': fill it in every row.")
        if table.empty:
            raise InputError(_NOTHING)
        (repeat, repeats), (sample, samples) = encode(table["repeat"]), encode(table["sample"])
        seed = _seed_numbers(table, repeat * len(samples) + sample)
        self._place = repeat, seed, sample
        self._shape = len(repeats), seed.max() + 1, len(samples)

        def by_sample(column: str) -> Array:
            codes, names = encode(table[column])
            last = self._grid(codes, UNTESTED).max(axis=(0, 1))
            if (last[sample] != codes).any():
                name = samples[sample[last[sample] != codes].min()]
                raise InputError(
                    f"sample {name} has more than one {column}: name samples uniquely."
                )
            return names[last]

        fold = None
        if not fixed_split:
            codes = encode(table["fold"])[0].astype(float)
            fold = self._grid(codes, np.nan)[:, 0]
            if (fold[repeat, sample] != codes).any():
                raise InputError("a sample is in two folds of one repeat: seeds must share folds.")
        self._design = _design(samples, by_sample("subject"), by_sample("label"), fold, numeric)
        keys = table[["repeat"]].assign(fold=0 if fixed_split else table["fold"])
        self.splits = sorted(keys.drop_duplicates().itertuples(index=False, name=None))

    def arm(self, correct: Array, metric: Metric) -> Arm:
        """Makes an arm of each row's correctness or error; NaN where nothing was predicted."""
        values = correct.astype(float if metric == "mae" else np.float32)
        return _averaged(self._grid(values, np.nan), self._design, metric)

    def _grid(self, values: Array, empty: float) -> Array:
        filled = np.full(self._shape, empty, values.dtype)
        filled[self._place] = values
        return filled


def _seed_numbers(table: pd.DataFrame, place: Array) -> Array:
    """Numbers the rows that share a repeat and a sample, in the order of their seeds."""
    if np.bincount(place).max() == 1:
        return np.zeros_like(place)
    if "seed" not in table or pd.MultiIndex.from_arrays([place, table["seed"]]).has_duplicates:
        raise InputError("a sample appears twice in one repeat: select the rows of one model.")
    return pd.Series(encode(table["seed"])[0]).groupby(place).rank().to_numpy(int) - 1


def _averaged(fits: Array, design: Design, metric: Metric) -> Arm:
    if fits.shape[1] == 1:
        return Arm(fits[:, 0], design, metric)
    with np.errstate(invalid="ignore"):
        mean = np.nansum(fits, axis=1, dtype=float) / np.isfinite(fits).sum(axis=1)
    return Arm(mean, design, metric, fits=fits)


def _numbers(values: ArrayLike, name: str) -> Array:
    try:
        numbers = np.asarray(values).astype(float)
    except (TypeError, ValueError):
        numbers = np.array(np.inf)
    if np.isinf(numbers).any():
        raise InputError(f"for `mae`, '{name}' must hold finite numbers.")
    return numbers


def _errors(table: pd.DataFrame) -> Array:
    label, predicted = (_numbers(_column(table, name), name) for name in ("label", "predicted"))
    return np.abs(predicted - label)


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


def _design(
    sample: Array, subject: Array, label: Array, fold: Array | None, numeric: bool
) -> Design:
    folds = None if fold is None else np.stack([encode(row)[0] for row in fold])
    label = _numbers(label, "label") if numeric else label
    return _shared(Design(sample, subject, label, folds, numeric))


@lru_cache(maxsize=16)
def _shared(design: Design) -> Design:
    """The first of equal designs, so that a grid's arms work out its weights once."""
    return design
