"""Predicting a number, such as an age in years or a height."""

import re
from functools import cached_property
from math import floor, log10

import numpy as np
import pandas as pd
import pyarrow as pa

from gaitray.arrays import Array
from gaitray.classifiers import Classifier
from gaitray.data.spelling import some
from gaitray.protocols import cross_validation
from gaitray.stats import Arm
from gaitray.stats.design import Metric, encode, sample_weights, weighted_median
from gaitray.targets import Labels, Numbers
from gaitray.tasks.base import Scored, Task
from gaitray.tasks.errors import WITHIN, Errors
from gaitray.tasks.scores import Layouts, Scores

YEARS = "age_years"
STRATA = 5  # folds get equal shares of each fifth of the numbers
LARGEST = 1e15
# As people type them: `170`, `1,70`, `1.7e2`, `170 cm`.
_NUMBER = re.compile(r"^([-+]?(?:\d*[.,]?\d+|\d+\.)(?:[eE][-+]?\d+)?)\s*([^\W\d_]{0,6}|[%°])$")
_THOUSANDS = r"[-+]?[1-9]\d{0,2},\d{3}"


class Number(Task):
    kind = "number"
    split_rule = staticmethod(cross_validation)
    labels_type = Numbers
    answer_type = pa.float64()
    metrics = ("mae", "guess_mae", *(f"cs{limit}" for limit in WITHIN))
    better = -1
    baseline_name = "the training subjects' median"

    @property
    def column(self) -> str:
        return YEARS if self.name == "age" else self.name

    @property
    def unit(self) -> str:
        return "years" if self.column == YEARS else ""

    @property
    def usual_reach(self) -> float | None:
        return 20 if self.column == YEARS else None

    def digits(self, classes: list[str]) -> int:
        return max(3 - floor(log10(float(classes[-1]) - float(classes[0]))), 0)

    def refusal(self, labels: pd.Series, tasks: int, declared: bool) -> str:
        typed = labels.dropna().drop_duplicates()
        digits, unit = _parts(typed)
        numbers = _numbers(typed)
        if len(wrong := typed[~(numbers.abs() < LARGEST)]):
            return f"'{self.name}' must hold numbers, not {some(wrong)}: correct or empty those."
        if len(units := unit[unit != ""].str.lower().unique()) > 1:
            return f"'{self.name}' mixes the units {some(units)}: convert them to one."
        commas = digits[digits.str.contains(",")]
        if len(commas) and commas.str.fullmatch(_THOUSANDS).all():
            return (
                f"'{self.name}' holds {commas.iloc[0]}, whose comma may mark decimals or "
                "thousands: write a point for decimals, and nothing for thousands."
            )
        if numbers.nunique() < 2:
            return f"'{self.name}' needs two different numbers; the data has {numbers.nunique()}."
        return ""

    def model_refusal(self, model: Classifier) -> str:
        if model.takes_numbers():
            return ""
        return (
            f"predicts only classes, and '{self.name}' is a number. Choose another backbone or, "
            "if it is your own and takes numbers, set `regresses = True` in its class."
        )

    def targets(self, labels: pd.Series) -> tuple[list[str], Array]:
        codes, numbers = pd.factorize(_numbers(labels), sort=True)
        return list(map(repr, numbers.tolist())), codes.astype(np.int32)

    def labels(self, codes: Array, classes: list[str]) -> Labels:
        return Numbers(np.array(classes, float)[codes])

    def strata(self, labels: pd.Series) -> pd.Series:
        shares = _numbers(labels).rank(pct=True)
        return np.ceil(shares * STRATA).astype(str).where(shares.notna())

    def guess(self, taught: Labels, subject: pd.Series) -> float:
        """Returns the training subjects' median: no constant errs less on them."""
        who = encode(subject)[0]
        weights = sample_weights(who, np.zeros_like(who), "accuracy")
        return weighted_median(taught.codes, weights)

    def answers(self, outputs: list[Scored], classes: list[str]) -> dict[str, pa.Array]:
        label = self.labels(np.concatenate([truth for _, truth in outputs]), classes).codes
        predicted = np.concatenate([arrays["values"][:, 0] for arrays, _ in outputs])
        return {"label": pa.array(label), "predicted": pa.array(predicted)}

    def new_answers(
        self, arrays: dict[str, Array], typed: pd.Series, classes: list[str]
    ) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
        table = pd.DataFrame({"label": _numbers(typed), "predicted": arrays["values"][:, 0]})
        return table, {"the label is no number": ~np.isfinite(table["label"])}

    def measure(self, table: pd.DataFrame) -> dict[str, float]:
        error = (table["predicted"] - table["label"]).abs()
        return {"mae": float(error.groupby(table["subject"]).mean().mean())}

    def describe(self, predicted: pd.Series) -> str:
        low, middle, high = map(self.format, predicted.quantile([0, 0.5, 1]))
        return f"{low} to {high}, with a median of {middle}"

    def format(self, score: float) -> str:
        return np.format_float_positional(score, 3 if score < 100 else 0, False, score >= 100, "-")

    def metric_name(self, metric: Metric) -> str:
        return "mean absolute error"

    def score(self, rows: pa.Table, metric: Metric, fixed: bool, detailed: bool) -> Scores:
        label, predicted, guess = (
            rows[name].cast(pa.float64()).to_numpy() for name in ("label", "predicted", "guess")
        )
        layout = self._layouts.of(rows, fixed)
        guessed = layout.arm(np.abs(guess - label), "mae")
        guessed = Arm(guessed.correct, guessed.design, "mae")  # it is the same for every seed
        return Errors(layout.arm(np.abs(predicted - label), "mae"), layout.splits, guess=guessed)

    @cached_property
    def _layouts(self) -> Layouts:
        return Layouts(numeric=True)


def _parts(labels: pd.Series) -> tuple[pd.Series, pd.Series]:
    found = labels.astype(str).str.replace("\u2212", "-").str.extract(_NUMBER)
    return found[0], found[1]


def _numbers(labels: pd.Series) -> pd.Series:
    """Reads labels as numbers, with NaN for what is none."""
    typed = labels.dropna().drop_duplicates()
    numbers = _parts(typed)[0].str.replace(",", ".").astype(float)
    return labels.map(dict(zip(typed, numbers, strict=True))).astype(float)
