"""Naming the walker: probes are matched against a gallery of enrolled walks."""

import pandas as pd

from gaitray.protocols import galleries_and_probes
from gaitray.tasks.base import Task


class Identity(Task):
    kind = "identity"
    split_rule = staticmethod(galleries_and_probes)
    stratifies = False
    needs_new_subjects = False

    @property
    def column(self) -> str:
        return "subject"

    def refusal(self, labels: pd.Series, tasks: int, declared: bool) -> str:
        if tasks > 1:
            return "identity has splits of its own: give it a study of its own."
        return "identity needs two subjects." if labels.nunique() < 2 else ""
