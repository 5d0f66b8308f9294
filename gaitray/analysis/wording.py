"""The words that the report and MLflow share."""

from gaitray.analysis.families import WITHIN_MARGIN
from gaitray.stats.comparison import HOLDS, NOT_SHOWN, Scope

GENERATED = "The data are generated, and say nothing about real people."
SCOPE_NAMES: dict[Scope, str] = {"procedure": "new cohorts", "cohort": "this cohort"}
_SAID = {HOLDS[scope]: f"significant for {name}" for scope, name in SCOPE_NAMES.items()}
_SAID |= {NOT_SHOWN: "not significant", WITHIN_MARGIN: "recovered for this cohort"}


def said(verdict: str) -> str:
    """Puts a verdict of the output tables in a reader's words."""
    return _SAID.get(verdict, verdict)
