"""Tables, figures and a page, from a study's results alone."""

from gaitray.report.compare import compare_cells
from gaitray.report.records import cell_metrics
from gaitray.report.write import write_report

__all__ = ["cell_metrics", "compare_cells", "write_report"]
