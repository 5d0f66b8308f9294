"""The interface of a task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from natsort import natsorted

from gaitray.arrays import Array


@dataclass(frozen=True)
class Task(ABC):
    """One thing to predict: where its labels are, how its data is split, and how it is scored."""

    kind: ClassVar[str]
    split_rule: ClassVar[staticmethod]  # a `protocols.SplitRule`
    stratifies: ClassVar[bool] = True  # subjects set aside keep the shares of its labels
    needs_new_subjects: ClassVar[bool] = True  # a subject who was trained on is never scored

    name: str

    @property
    def column(self) -> str:
        """The column of the data that holds its labels."""
        return self.name

    @abstractmethod
    def refusal(self, labels: pd.Series, tasks: int, declared: bool) -> str:
        """Says why these labels cannot be studied, or nothing.

        `tasks` counts the study's tasks. `declared` is whether the study file names the kind.
        """

    def targets(self, labels: pd.Series) -> tuple[list[str], Array]:
        """Returns the classes, and each sample's position among them, or -1 without a label."""
        classes = natsorted(labels.dropna().unique())
        return classes, pd.Index(classes).get_indexer(labels).astype(np.int32)
