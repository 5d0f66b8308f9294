"""Who was tested in which fold: what each sample weighs, and whether a test is possible."""

import hashlib
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import pandas as pd

from gaitray.arrays import Array

Metric = Literal["balanced_accuracy", "accuracy", "mae"]
METRICS: tuple[Metric, ...] = ("balanced_accuracy", "accuracy")  # those of classes
ALL_METRICS: tuple[Metric, ...] = get_args(Metric)
MIN_SUBJECTS = 6
MIN_FOLDS = 3
UNTESTED = -1


def encode(values: Array | pd.Series) -> tuple[Array, Array]:
    """Codes and the sorted names that they index. A missing value gets the code -1."""
    codes, names = pd.factorize(values.array if isinstance(values, pd.Series) else values)
    names = np.array(np.asarray(names).tolist())
    order = np.argsort(names)
    return np.append(np.argsort(order), UNTESTED)[codes], names[order]


def sample_weights(subject: Array, label: Array, metric: Metric) -> Array:
    """Subjects count equally; for balanced accuracy, within classes that count equally."""
    group = label if metric == "balanced_accuracy" else np.zeros_like(label)
    pairs, pair, samples = np.unique(
        group * (subject.max() + 1) + subject, return_inverse=True, return_counts=True
    )
    subjects = np.bincount(pairs // (subject.max() + 1))
    return 1 / (np.count_nonzero(subjects) * subjects[group] * samples[pair])


def weighted_accuracy(correct: Array, subject: Array, label: Array, metric: Metric) -> float:
    """Averages each sample's correctness. Every accuracy that gaitray gives is this one."""
    weights = sample_weights(encode(subject)[0], encode(label)[0], metric)
    return round(float(np.average(correct, weights=weights)), 14)


def weighted_median(numbers: Array, weights: Array) -> float:
    return float(np.quantile(numbers, 0.5, weights=weights, method="inverted_cdf"))


class Design:
    """`fold` is `[repeat, sample]` codes, or None where a protocol fixes the one split.

    If `numeric`, the labels are numbers to predict, and all subjects form one class.
    """

    def __init__(
        self, sample: Array, subject: Array, label: Array, fold: Array | None, numeric: bool = False
    ) -> None:
        self.subject, self.subjects = encode(subject)
        self.numbers = label.astype(float) if numeric else None
        self.label, self.classes = encode(np.zeros(len(label), int) if numeric else label)
        self.fold, self._metrics = fold, ALL_METRICS[2:] if numeric else METRICS
        digest = hashlib.sha256()
        labels = self.label, self.classes, self.numbers
        for part in (sample, self.subject, self.subjects, *labels, fold):
            digest.update(b"" if part is None else part.tobytes())
        self._key = digest.digest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Design) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @cached_property
    def weights(self) -> dict[Metric, Array]:
        """By metric, `[sample]` weights that sum to 1."""
        return {m: sample_weights(self.subject, self.label, m) for m in self._metrics}

    @cached_property
    def scale(self) -> float:
        """What a wrong answer costs: 1 for classes; for numbers, the best constant's mean error."""
        if self.numbers is None:
            return 1.0
        weights = self.weights["mae"]
        return float(weights @ np.abs(self.numbers - weighted_median(self.numbers, weights))) or 1.0

    @cached_property
    def effective_size(self) -> dict[Metric, float]:
        """By metric, Kish's number of equal units; a unit is a subject's samples of one class."""
        unit = encode(self.label * len(self.subjects) + self.subject)[0]
        return {m: float(1 / np.sum(np.bincount(unit, w) ** 2)) for m, w in self.weights.items()}

    @cached_property
    def split_weights(self) -> dict[Metric, Array]:
        """By metric, `[repeat, sample]` weights that sum to 1 in each fold."""
        if self.fold is None:
            return {metric: weights[None] for metric, weights in self.weights.items()}
        weights = {metric: np.zeros(self.fold.shape) for metric in self._metrics}
        for repeat, folds in enumerate(self.fold):
            for fold in np.unique(folds[folds != UNTESTED]):
                tested = folds == fold
                for metric in self._metrics:
                    weights[metric][repeat, tested] = sample_weights(
                        self.subject[tested], self.label[tested], metric
                    )
        return weights

    @cached_property
    def class_sizes(self) -> list[int]:
        """`[class]`: its number of subjects."""
        pairs = np.unique(self.label * len(self.subjects) + self.subject)
        return np.bincount(pairs // len(self.subjects)).tolist()

    @cached_property
    def _first_sample(self) -> Array:
        return np.unique(self.subject, return_index=True)[1]

    @cached_property
    def label_varies(self) -> bool:
        return bool((self.label[self._first_sample][self.subject] != self.label).any())

    @cached_property
    def _identifies(self) -> bool:
        return self.fold is None and max(self.class_sizes) == 1

    @cached_property
    def stratum(self) -> Array:
        """`[subject]`: its class, or one stratum for all where a subject has no single class."""
        label = self.label[self._first_sample]
        return np.zeros_like(label) if self._identifies or self.label_varies else label

    @cached_property
    def subject_fold(self) -> Array | None:
        return None if self.fold is None else self.fold[:, self._first_sample]

    @cached_property
    def refusal(self) -> str:
        """Why no test is valid here, or nothing."""
        if self.fold is None or self.subject_fold is None:
            return self._size_refusal(MIN_SUBJECTS)
        if (self.fold == UNTESTED).any():
            return "predictions are missing: every repeat must test every sample"
        leaking = (self.subject_fold[:, self.subject] != self.fold).any(axis=0)
        if leaking.any():
            name = self.subjects[self.subject[leaking].min()]
            return f"subject {name} is in two folds of one repeat, so the split leaks"
        return self._class_refusal(self.fold) or self._split_refusal(self.subject_fold)

    def _size_refusal(self, needed: int) -> str:
        sizes = {
            f"class '{n}' has ": c for n, c in zip(self.classes, self.class_sizes, strict=True)
        }
        if self._identifies or self.numbers is not None:
            sizes = {"": len(self.subjects)}
        for named, count in sizes.items():
            if count < needed:
                return f"{named}{count} subject{'s' * (count > 1)}; a test needs {needed}"
        return ""

    def _class_refusal(self, fold: Array) -> str:
        folds = int(fold.max()) + 1
        if too_few := self._size_refusal(max(MIN_SUBJECTS, folds + 1)):
            return too_few
        for code, name in enumerate(self.classes):
            if any(len(np.unique(row)) < folds for row in fold[:, self.label == code]):
                return f"class '{name}' is missing from a fold"
        return ""

    @staticmethod
    def _split_refusal(fold: Array) -> str:
        if len(fold) < 2:
            return "there is one repeat; a test needs 2"
        if fold.max() + 1 < MIN_FOLDS:
            return f"there are fewer than {MIN_FOLDS} folds"
        partitions = {pd.factorize(row)[0].tobytes() for row in fold}
        if len(partitions) < len(fold):
            return "repeats reuse one partition of the subjects; each must draw its own"
        return ""
