"""What a model is taught, and how its outputs are read: all that a worker knows of a task."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gaitray.arrays import Array
from gaitray.keys import Keyed, key_names
from gaitray.search.scores import Score, class_score

Notes = dict[str, Any]


@key_names("Labels", "codes")
@dataclass(frozen=True, eq=False)
class Labels(Keyed):
    """Each sample's class, as its position among the task's."""

    search_metric: ClassVar[str] = "balanced_accuracy"  # what `search_score` measures

    codes: Array

    @property
    def width(self) -> int:
        """How many outputs a model of these labels has."""
        return len(np.unique(self.codes))

    def for_fit(self) -> tuple[Array, Notes]:
        """Returns the labels as a model takes them, and the notes that `read` needs."""
        classes, labels = np.unique(self.codes, return_inverse=True)
        return labels, {"classes": classes.tolist()}

    @staticmethod
    def read(values: Array, notes: Notes) -> dict[str, Array]:
        """Turns a model's outputs [sample, output] into the arrays that are stored."""
        return {"values": values, "classes": np.array(notes["classes"])}

    def search_score(self, values: Array, notes: Notes, subject: Array) -> Score:
        """Scores a search's candidate, whose outputs are for the samples that have these labels."""
        classes = np.array(notes["classes"])
        wrong = (classes != self.codes[:, None]) / np.float32(max(len(classes) - 1, 1))
        values = np.where(values.any(axis=1, keepdims=True), values, wrong)  # zeros are a miss
        return class_score(values, classes, self.codes, subject)


@key_names("Numbers")
@dataclass(frozen=True, eq=False)
class Numbers(Labels):
    """Each sample's number. A model gets them centred and scaled, so its settings suit any unit."""

    search_metric = "negative_mae"
    width = 1

    def for_fit(self) -> tuple[Array, Notes]:
        centre, spread = float(np.median(self.codes)), float(self.codes.std()) or 1.0
        return (self.codes - centre) / spread, {"centre": centre, "spread": spread}

    @staticmethod
    def read(values: Array, notes: Notes) -> dict[str, Array]:
        return {"values": notes["centre"] + notes["spread"] * values.astype(float)}

    def search_score(self, values: Array, notes: Notes, subject: Array) -> Score:
        error = np.abs(self.read(values, notes)["values"][:, 0] - self.codes)
        guessed = -np.abs(notes["centre"] - self.codes)
        chance = Score.of(guessed, guessed, subject).value
        return Score.of(-error, -error, subject, chance=[chance, chance])


def for_every_class(arrays: dict[str, Array], count: int) -> Array:
    """Spreads a job's `values` over `count` classes. Those not among its `classes` get zero."""
    whole = np.zeros((len(arrays["values"]), count), np.float32)
    whole[:, arrays["classes"]] = arrays["values"]
    return whole


def ranked(arrays: dict[str, Array], truth: Array) -> dict[str, Array]:
    """Returns each sample's `predicted` class and the `rank` of its true one, from its `values`.

    Values that are all zero are a miss: class -1, behind every other.
    """
    whole = for_every_class(arrays, 1 + max(arrays["classes"].max(), truth.max(initial=0)))
    own = whole[np.arange(len(truth)), truth][:, None]
    # Ties are broken as argmax breaks them, so that rank 1 means exactly "predicted right".
    ahead = (whole > own) | ((whole == own) & (np.arange(whole.shape[1]) < truth[:, None]))
    answered = whole.any(axis=1)
    return {
        "predicted": np.where(answered, whole.argmax(1), -1).astype(np.int32),
        "rank": 1 + np.where(answered, ahead.sum(1, np.int32), len(arrays["classes"])),
    }
