"""One test between any two cells, in plain text."""

import textwrap

from gaitray import stats
from gaitray.cell import Cell
from gaitray.errors import InputError, unknown
from gaitray.report import wording
from gaitray.report.predictions import cell_table
from gaitray.report.scores import score, unfinished
from gaitray.results.tables import Results
from gaitray.stats.comparison import SCOPES
from gaitray.stats.conventional import ROPE, Conventional, false_positive_rates


def compare_cells(results: Results, a: Cell, b: Cell) -> str:
    """The verdict on `a` minus `b`, then the usual tests with their false-positive rates."""
    record = results.record
    arms = [_arm(results, cell) for cell in (a, b)]
    comparison = stats.contrast(arms, (1, -1), record.alpha)
    lines = textwrap.wrap(wording.caveat(record), 96)
    for side, cell, arm in zip("AB", (a, b), arms, strict=True):
        metric = wording.metric_name(record, cell)
        lines.append(f"{side}: {wording.describe(cell)}: {arm.accuracy:.1%} {metric}")
    verdict = ": ".join(filter(None, [comparison.verdict, comparison.reason]))
    lines += ["", f"A - B = {wording.signed(comparison.estimate)} points. Verdict: {verdict}."]
    for scope in SCOPES:
        if found := comparison.scope(scope):
            lines.append(f"  {scope:<10} {wording.span(found)}, p = {found.p:.3g}")
    if comparison.cohort:
        lines.append("This is one test, not corrected for any others that you have looked at.")
    if usual := stats.conventional_tests(*arms):
        lines += ["", *_usual_tests(usual)]
    return "\n".join(lines)


def _arm(results: Results, cell: Cell) -> stats.Arm:
    states = {state.cell: state for state in results.record.cells}
    if cell not in states:
        raise InputError(f"{results.folder}: {_no_such_cell(cell, list(states))}")
    rows = cell_table(results.folder, cell)
    if rows.num_rows == 0:
        raise InputError(
            f"{results.folder}: no predictions for {wording.describe(cell)} "
            f"({unfinished(states[cell]) or 'they are missing'}). `gaitray run` resumes the study."
        )
    return score(results.record, [(cell, rows)])[cell].arm


def _no_such_cell(cell: Cell, cells: list[Cell]) -> str:
    """Names the first column at which `cell` leaves the grid."""
    for index, column in enumerate(Cell._fields):
        values = [other[index] for other in cells if other[:index] == cell[:index]]
        if cell[index] not in values:
            return unknown(column, cell[index], values)
    raise ValueError(f"{cell} is in the grid")


def _usual_tests(usual: Conventional) -> list[str]:
    rates = false_positive_rates()
    better, equal, worse = usual.bayesian
    results = {
        "nadeau_bengio": ("Nadeau-Bengio corrected t", f"p = {usual.nadeau_bengio:.3g}"),
        "bayesian": (
            "Bayesian correlated t",
            f"A better {better:.0%}, within {100 * ROPE:g} point {equal:.0%}, B {worse:.0%}",
        ),
        "mcnemar": ("McNemar, pooled images", f"p = {usual.mcnemar:.3g}"),
        "wilcoxon": ("Wilcoxon over splits", f"p = {usual.wilcoxon:.3g}"),
    }
    return [
        "For reviewers, never the verdict. In simulated studies with no true difference, at 5%:",
        *(
            f"  {name:<26} {result:<44} false positives up to {rates[key]:.0%}"
            for key, (name, result) in results.items()
        ),
    ]
