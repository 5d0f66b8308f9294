"""One test between any two cells, in plain text."""

import textwrap

from gaitray.analysis import SCOPES
from gaitray.analysis.grid import Grid
from gaitray.analysis.pair import Pair, compare_pair
from gaitray.cell import Cell
from gaitray.report import wording
from gaitray.results.tables import Results


def compare_cells(results: Results, a: Cell, b: Cell) -> str:
    """Words the verdict on `a` minus `b`, then the usual tests with their false-positive rates."""
    sides = [(Grid(results, only=cell), cell) for cell in (a, b)]
    pair = compare_pair(*sides)
    comparison, lines = pair.comparison, textwrap.wrap(wording.caveat(results.record), 96)
    for side, (grid, cell), score in zip("AB", sides, pair.scores, strict=True):
        metric = grid.metric_name(cell)
        lines.append(f"{side}: {wording.describe(grid, cell)}: {score:.1%} {metric}")
    verdict = ": ".join(filter(None, [comparison.verdict, comparison.reason]))
    lines += ["", f"A - B = {wording.signed(comparison.estimate)} points. Verdict: {verdict}."]
    for scope in SCOPES:
        if found := comparison.scope(scope):
            span = " to ".join(map(wording.signed, wording.possible((found.low, found.high))))
            lines.append(f"  {scope:<10} {wording.level(found.alpha)} {span}, p = {found.p:.3g}")
    if comparison.cohort:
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
