"""One test between any two cells, as text that also holds its numbers."""

import textwrap
from html import escape
from typing import TYPE_CHECKING

from gaitray.analysis import SCOPES
from gaitray.analysis.grid import Grid, distinct
from gaitray.analysis.pair import Pair
from gaitray.analysis.wording import said
from gaitray.cell import Cell
from gaitray.report import wording
from gaitray.report.units import unit_of

if TYPE_CHECKING:
    from gaitray.stats import Interval
    from gaitray.stats.conventional import Conventional


class Compared(str):
    """The text of a test of cell `a` minus cell `b`. Its attributes hold the numbers.

    Accuracies are fractions. A scope that was not tested is None; if neither was, see `reason`.
    """

    a: Cell
    b: Cell
    score_a: float
    score_b: float
    estimate: float
    procedure: "Interval | None"  # each has `low`, `high` and `p`
    cohort: "Interval | None"
    verdict: str
    reason: str
    conventional: "Conventional | None"

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self)}</pre>"


def worded(pair: Pair, a: tuple[Grid, Cell], b: tuple[Grid, Cell]) -> Compared:
    found, made = pair.comparison, Compared(_text(pair, [a, b]))
    made.a, made.b, made.conventional = a[1], b[1], pair.conventional
    made.score_a, made.score_b = pair.scores
    vars(made).update(vars(found), verdict=found.verdict)
    return made


def _text(pair: Pair, sides: list[tuple[Grid, Cell]]) -> str:
    """Words the verdict, then the usual tests with their false-positive rates."""
    caveats = distinct(wording.caveat(grid.record) for grid, _ in sides)
    comparison, lines = pair.comparison, textwrap.wrap(" ".join(caveats).strip(), 96)
    two_studies = len({grid.results.folder for grid, _ in sides}) > 1
    for side, (grid, cell), score in zip("AB", sides, pair.scores, strict=True):
        line = f"{side}: {wording.describe(grid, cell)}: {unit_of(grid, cell).score(score)} "
        line += grid.metric_name(cell)
        lines.append(line + f", in {grid.results.folder}" * two_studies)
    unit = unit_of(*sides[0])
    verdict = ": ".join(filter(None, [comparison.verdict, comparison.reason]))
    lines += ["", f"A - B = {unit.change(comparison.estimate)}. Verdict: {verdict}."]
    for scope in SCOPES:
        if found := comparison.scope(scope):
            span = " to ".join(map(unit.signed, unit.possible((found.low, found.high))))
            lines.append(f"  {scope:<10} {wording.level(found.alpha)} {span}, p = {found.p:.3g}")
    if comparison.cohort:
        meaning = said(comparison.verdict)
        lines.append(f"At level {comparison.alpha:g}, the difference is {meaning}.")
        lines.append("This is one test, not corrected for any others that you have looked at.")
    return "\n".join([*lines, *_usual_tests(pair)])


def _usual_tests(pair: Pair) -> list[str]:
    usual, rates = pair.conventional, pair.false_positives
    if usual is None:
        return []
    better, equal, worse = usual.bayesian
    results = {
        "nadeau_bengio": ("Nadeau-Bengio corrected t", f"p = {usual.nadeau_bengio:.3g}"),
        "bayesian": (
            "Bayesian correlated t",
            f"A better {better:.0%}, within {100 * pair.rope:g} point {equal:.0%}, B {worse:.0%}",
        ),
        "mcnemar": ("McNemar, pooled images", f"p = {usual.mcnemar:.3g}"),
        "wilcoxon": ("Wilcoxon over splits", f"p = {usual.wilcoxon:.3g}"),
    }
    return [
        "",
        "For reviewers, never the verdict. In simulated studies with no true difference, at 5%:",
        *(
            f"  {name:<26} {result:<44} false positives up to {rates[key]:.0%}"
            for key, (name, result) in results.items()
        ),
    ]
