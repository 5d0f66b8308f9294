"""Each question's answer in a sentence or two."""

from typing import NamedTuple

from gaitray.report import questions, wording
from gaitray.report.outcomes import Outcome


class Phrasing(NamedTuple):
    claim: str  # completes "That ... is not shown"
    case: str
    headline: bool = False


PHRASINGS = {
    questions.OCCLUDED: Phrasing(
        "occlusion changes the score",
        "with {a.occlusion} hidden, {a.backbone} scores {gap} than on clean images",
        headline=True,
    ),
    questions.RESTORED: Phrasing(
        "restoring changes the score",
        "with {a.occlusion} restored by the {a.mode} {a.method}, {a.backbone} scores {gap} than "
        "with it hidden",
        headline=True,
    ),
    questions.RETRAINING: Phrasing(
        "restoring differs from simply training on occluded images",
        "with {a.occlusion} restored by the {a.mode} {a.method}, {a.backbone} scores {gap} than "
        "after {b.train_on} training on occluded images with no restorer",
        headline=True,
    ),
    questions.FUSION: Phrasing(
        "fusing the regions differs from the body alone",
        "on clean images, {a.backbone} scores {gap} than {b.backbone}",
        headline=True,
    ),
    questions.TUNED: Phrasing(
        "tuning changes the score", "the tuned {tuned} scores {gap} than its defaults", True
    ),
    questions.SPECIFIC: Phrasing(
        "specific and general restorers differ",
        "on {a.occlusion}, {a.backbone} scores {gap} after the specific {a.method} than after "
        "the general one",
    ),
    questions.METHODS: Phrasing(
        "the kinds of restorer differ",
        "on {a.occlusion}, {a.backbone} scores {gap} after the {a.mode} {a.method} than after "
        "the {b.mode} {b.method}",
    ),
    questions.LARGER: Phrasing(
        "the size of an occlusion matters",
        "with {a.occlusion} hidden, {a.backbone} scores {gap} than with only {b.occlusion} hidden",
    ),
    questions.BACKBONES: Phrasing(
        "the backbones differ on clean images",
        "on clean images, {a.backbone} scores {gap} than {b.backbone}",
    ),
}


def answer(outcomes: list[Outcome]) -> str:
    """The largest difference that is shown, or failing that the largest; all have estimates."""
    shown = [outcome for outcome in outcomes if outcome.shown]
    largest = max(shown or outcomes, key=lambda outcome: abs(outcome.estimate or 0))
    case = _case(largest)
    among = f"of {len(outcomes)} " if len(outcomes) > 1 else ""
    estimate = f"The largest {among}estimates" if among else "The estimate"
    if largest.interval is None:
        return f"{estimate}, untested: {case}."
    if not shown:
        claim = PHRASINGS[largest.planned.question].claim
        return f"That {claim} is not shown. {estimate}: {case}."
    tally = _tally(largest, shown, len(outcomes)) if among else ""
    return f"{case[0].upper()}{case[1:]}: {largest.verdict}.{tally}"


def _tally(largest: Outcome, shown: list[Outcome], count: int) -> str:
    if len(shown) == 1:
        return f" It is the only one of {count} such differences that is shown."
    opposite = sum((o.estimate or 0) * (largest.estimate or 0) < 0 for o in shown)
    # Between two models, which one comes first is arbitrary.
    directed = largest.planned.question not in (questions.BACKBONES, questions.METHODS)
    other_way = f" ({opposite} the other way)" if opposite and directed else ""
    return f" Of {count} such differences, {len(shown)} are shown{other_way}; this is the largest."


def _case(outcome: Outcome) -> str:
    question, a, b = outcome.planned
    gap = wording.gap(outcome.estimate or 0)
    tuned = a.backbone if a.backbone != b.backbone else f"{a.method} for {a.occlusion}"
    details = wording.circumstances(a)
    if outcome.interval:
        details.append(wording.span(outcome.interval))
    text = PHRASINGS[question].case.format(a=a, b=b, gap=gap, tuned=tuned)
    return text + (f" ({'; '.join(details)})" if details else "")
