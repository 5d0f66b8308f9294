"""Results in; metrics, tests and verdicts out. The report and MLflow only show what is here."""

from gaitray.analysis.families import WITHIN_MARGIN, Test, Verdict
from gaitray.analysis.grid import score_cell
from gaitray.analysis.study import Analysis
from gaitray.results.tables import Results
from gaitray.stats.comparison import HOLDS, NOT_SHOWN, NOT_TESTED, SCOPES, Scope

__all__ = ["Analysis", "Scope", "Test", "Verdict", "analyse", "score_cell"]
__all__ += ["HOLDS", "NOT_SHOWN", "NOT_TESTED", "SCOPES", "WITHIN_MARGIN"]


def analyse(results: Results) -> Analysis:
    """Scores a study's predictions, finished or not."""
    return Analysis(results)
