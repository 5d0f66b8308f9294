"""Each question's answer in a sentence or two."""

from typing import NamedTuple

from gaitray.analysis import Test, questions
from gaitray.analysis.wording import said
from gaitray.report import wording
from gaitray.report.units import Unit
from gaitray.results.record import Record


class Phrasing(NamedTuple):
    claim: str  # completes "No significant ..."
    case: str
    headline: bool = False


_RESTORED = "with {own.restored} by the {a.mode} {a.method} restorer, {a.backbone} "
_BETWEEN_BACKBONES = "on clean images, {a.backbone} {gap} {b.backbone}"
PHRASINGS = {
    questions.OCCLUDED: Phrasing(
        "effect of occlusion",
        "with {own.hidden}, {a.backbone} {gap} on clean images",
        headline=True,
    ),
    questions.RESTORED: Phrasing(
        "effect of restoring", _RESTORED + "{gap} {own.unrestored}", headline=True
    ),
    questions.RETRAINING: Phrasing(
        "difference between restoring and simply training on occluded images",
        _RESTORED + "{gap} after {b.train_on} training with no restorer",
        headline=True,
    ),
    questions.FUSION: Phrasing(
        "difference between fusion and the body alone", _BETWEEN_BACKBONES, headline=True
    ),
    questions.TUNED: Phrasing(
        "effect of tuning", "the tuned {a.backbone} {gap} its defaults", headline=True
    ),
    questions.SPECIFIC: Phrasing(
        "difference between specific and general restorers",
        _RESTORED + "{gap} with the general one",
    ),
    questions.METHODS: Phrasing(
        "difference between the kinds of restorer", _RESTORED + "{gap} with the {b.method} one"
    ),
    questions.LARGER: Phrasing(
        "effect of an occlusion's size",
        "with {own.hidden}, {a.backbone} {gap} with only {other.hidden}",
    ),
    questions.BACKBONES: Phrasing("difference between the backbones", _BETWEEN_BACKBONES),
}
_TUNED_RESTORER = _RESTORED + "{gap} with that restorer untuned"


def answer(tests: list[Test], record: Record, unit: Unit) -> str:
    """Tells the largest significant difference, or else the largest. All have estimates."""
    significant = [test for test in tests if test.holds]
    tested = [test for test in tests if test.bounds]
    largest = max(significant or tested or tests, key=lambda test: abs(test.gain))
    case, bounds = _case(largest, record, unit), largest.bounds
    if significant or bounds is None:
        tally = _tally(largest, significant, len(tests))
        return f"{wording.capital(case)}: {said(largest.verdict)}.{tally}"
    text = f"No significant {PHRASINGS[largest.question].claim}"
    text += f" in any of {len(tested)} tests. In the largest, " if tested[1:] else ": "
    misleading = not bounds[0] <= 0 <= bounds[1]
    return f"{text}{case}." + " That interval ignores how many tests were made." * misleading


def _tally(largest: Test, significant: list[Test], count: int) -> str:
    if count == 1:
        return ""
    if not significant:
        return f" It is the largest of {count} such differences."
    if len(significant) == 1:
        return f" It is the only significant one of {count} such differences."
    opposite = sum(test.gain * largest.gain < 0 for test in significant)
    # Between two models, which one comes first is arbitrary.
    directed = largest.question not in (questions.BACKBONES, questions.METHODS)
    tally = f"{len(significant)} are significant"
    tally += f" ({opposite} the other way)" if opposite and directed else ""
    return f" Of {count} such differences, {tally}; this is the largest."


def _case(test: Test, record: Record, unit: Unit) -> str:
    a, b = test.cell, test.other
    of_restorer = test.question == questions.TUNED and a.backbone == b.backbone
    case = _TUNED_RESTORER if of_restorer else PHRASINGS[test.question].case
    span = [wording.gap_span(test.bounds, record.alpha, test.scope, unit)] if test.bounds else []
    own, other = (wording.occlusion_words(record, cell.occlusion) for cell in (a, b))
    gap = unit.gap(test.estimate or 0)
    return case.format(a=a, b=b, own=own, other=other, gap=gap) + wording.aside(a, *span)
