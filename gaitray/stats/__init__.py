"""Significance tests for repeated cross-validation, with the subject as the unit."""

from gaitray.stats.arm import Arm, contrast
from gaitray.stats.comparison import Comparison, Interval, holm, verdict
from gaitray.stats.conventional import conventional_tests
from gaitray.stats.inputs import (
    arm_from_arrays,
    arm_from_table,
    compare,
    compare_identification,
    compare_tables,
)
from gaitray.stats.planning import plan
from gaitray.stats.questions import dependence, non_inferiority, worst

__all__ = [
    "Arm",
    "Comparison",
    "Interval",
    "arm_from_arrays",
    "arm_from_table",
    "compare",
    "compare_identification",
    "compare_tables",
    "contrast",
    "conventional_tests",
    "dependence",
    "holm",
    "non_inferiority",
    "plan",
    "verdict",
    "worst",
]
