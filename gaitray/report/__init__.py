"""Tables, figures and a page that show an analysis. Nothing here computes a statistic."""

from gaitray.report.write import write_report

__all__ = ["write_report"]
