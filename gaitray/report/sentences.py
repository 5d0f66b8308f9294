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
    higher = sum((outcome.estimate or 0) > 0 for outcome in shown)
    tally = f" Of {len(outcomes)} such comparisons, {_tally(higher, len(shown) - higher)}."
    return f"{case[0].upper()}{case[1:]}: {largest.verdict}." + (tally if among else "")


def _tally(higher: int, lower: int) -> str:
    counts = [(higher, "higher"), (lower, "lower")]
    parts = [f"{n} {'is' if n == 1 else 'are'} shown to be {word}" for n, word in counts if n]
    return " and ".join(parts) + ("; this is the largest" if higher + lower > 1 else "")


def _case(outcome: Outcome) -> str:
    question, a, b = outcome.planned
    estimate = outcome.estimate or 0
    gap = f"{abs(100 * estimate):.1f} points {'lower' if estimate < 0 else 'higher'}"
    tuned = a.backbone if a.backbone != b.backbone else f"{a.method} for {a.occlusion}"
    details = wording.circumstances(a)
    if outcome.interval:
        details.append(wording.span(outcome.interval))
    text = PHRASINGS[question].case.format(a=a, b=b, gap=gap, tuned=tuned)
    return text + (f" ({'; '.join(details)})" if details else "")
