"""Each question's answer in a sentence or two."""

from typing import NamedTuple

from gaitray.report import questions, wording
from gaitray.report.outcomes import Outcome


class Phrasing(NamedTuple):
    claim: str  # completes "... is not shown"
    case: str
    headline: bool = False


_RESTORED = "with {a.occlusion} filled in by the {a.mode} {a.method} restorer, {a.backbone} scores "
_BETWEEN_BACKBONES = "on clean images, {a.backbone} scores {gap} {b.backbone}"
PHRASINGS = {
    questions.OCCLUDED: Phrasing(
        "An effect of occlusion",
        "with {a.occlusion} hidden, {a.backbone} scores {gap} on clean images",
        headline=True,
    ),
    questions.RESTORED: Phrasing(
        "An effect of restoring", _RESTORED + "{gap} with it hidden", headline=True
    ),
    questions.RETRAINING: Phrasing(
        "A difference between restoring and simply training on occluded images",
        _RESTORED + "{gap} after {b.train_on} training with no restorer",
        headline=True,
    ),
    questions.FUSION: Phrasing(
        "A difference between fusion and the body alone", _BETWEEN_BACKBONES, headline=True
    ),
    questions.TUNED: Phrasing(
        "An effect of tuning", "the tuned {a.backbone} scores {gap} its defaults", headline=True
    ),
    questions.SPECIFIC: Phrasing(
        "A difference between specific and general restorers",
        _RESTORED + "{gap} with the general one",
    ),
    questions.METHODS: Phrasing(
        "A difference between the kinds of restorer", _RESTORED + "{gap} with the {b.method} one"
    ),
    questions.LARGER: Phrasing(
        "An effect of an occlusion's size",
        "with {a.occlusion} hidden, {a.backbone} scores {gap} with only {b.occlusion} hidden",
    ),
    questions.BACKBONES: Phrasing("A difference between the backbones", _BETWEEN_BACKBONES),
}
_TUNED_RESTORER = _RESTORED + "{gap} with that restorer untuned"


def answer(outcomes: list[Outcome]) -> str:
    """The largest difference that is shown, or failing that the largest; all have estimates."""
    shown = [outcome for outcome in outcomes if outcome.shown]
    tested = [outcome for outcome in outcomes if outcome.interval]
    largest = max(shown or tested or outcomes, key=lambda outcome: abs(outcome.estimate or 0))
    case, interval = _case(largest), largest.interval
    if shown or interval is None:
        return f"{case[0].upper()}{case[1:]}: {largest.verdict}.{_tally(largest, shown, outcomes)}"
    text = f"{PHRASINGS[largest.planned.question].claim} is not shown"
    text += f" in any of {len(tested)} tests. In the largest, " if tested[1:] else ": "
    misleading = not interval.low <= 0 <= interval.high
    return f"{text}{case}." + " That interval ignores how many tests were made." * misleading


def _tally(largest: Outcome, shown: list[Outcome], outcomes: list[Outcome]) -> str:
    count = len(outcomes)
    if count == 1:
        return ""
    if not shown:
        return f" It is the largest of {count} such differences."
    if len(shown) == 1:
        return f" It is the only one of {count} such differences that is shown."
    opposite = sum((o.estimate or 0) * (largest.estimate or 0) < 0 for o in shown)
    # Between two models, which one comes first is arbitrary.
    directed = largest.planned.question not in (questions.BACKBONES, questions.METHODS)
    other_way = f" ({opposite} the other way)" if opposite and directed else ""
    return f" Of {count} such differences, {len(shown)} are shown{other_way}; this is the largest."


def _case(outcome: Outcome) -> str:
    question, a, b = outcome.planned
    of_restorer = question == questions.TUNED and a.backbone == b.backbone
    case = _TUNED_RESTORER if of_restorer else PHRASINGS[question].case
    span = [wording.gap_span(outcome.interval)] if outcome.interval else []
    return case.format(a=a, b=b, gap=wording.gap(outcome.estimate or 0)) + wording.aside(a, *span)
