"""Predicting a class, such as gender, an age group or a walking condition."""

import pandas as pd

from gaitray.protocols import cross_validation
from gaitray.tasks.base import Task

MAX_CLASSES = 200
_CODES = range(11)  # so few small whole numbers are codes or grades, and no measurement
_ALWAYS_CLASSES = ("gender", "age", "view", "sequence", "condition")


class Classes(Task):
    kind = "classes"
    split_rule = staticmethod(cross_validation)

    def refusal(self, labels: pd.Series, tasks: int, declared: bool) -> str:
        names = pd.Series(labels.dropna().unique(), dtype=str)
        if len(names) < 2:
            return f"'{self.name}' needs two classes, and the data has {len(names)}."
        if not declared and self.name not in _ALWAYS_CLASSES and _are_measurements(names):
            return (
                f"'{self.name}' holds {len(names)} different numbers, and predicting a number is "
                f"not supported. Group them in a column of their own or, if each number is a "
                f"class, write the task as {{{self.name}: classes}}."
            )
        if len(names) > MAX_CLASSES:
            return (
                f"'{self.name}' has {len(names)} classes, over the limit of {MAX_CLASSES}: "
                "group them."
            )
        return ""


def _are_measurements(names: pd.Series) -> bool:
    """Whether most values are numbers, as people type them: `170`, `1,70`, `170 cm`."""
    found = names.str.extract(r"^([-+]?\d*[.,]?\d+)\s*[^\W\d_]{0,5}$")[0].dropna()
    numbers = found.str.replace(",", ".").astype(float)
    return len(numbers) > max(2, len(names) / 2) and not numbers.isin(_CODES).all()
