"""The planned comparisons: their answers, forest plots and tables."""

from collections.abc import Iterator

from gaitray import stats
from gaitray.cell import Cell
from gaitray.report import questions, wording
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.forest import forests
from gaitray.report.grid import Grid, grouped, unrestored
from gaitray.report.outcomes import WITHIN_MARGIN, Outcome
from gaitray.report.records import smallest_margin
from gaitray.report.sentences import PHRASINGS, answer
from gaitray.report.wording import extent, p_value, plain, points, topic
from gaitray.stats.comparison import HOLDS, NOT_SHOWN, NOT_TESTED, SCOPES

# Too many to read, or shown in their own sections.
_NO_TABLE = {
    questions.SLID,
    questions.BACKBONES_TREATED,
    questions.TREND,
    questions.TUNED,
    questions.FUSION,
}
_TRENDS = {
    "independent": "For models trained on this cohort, what occlusion and restoring do to {others} "
    "is within {margin:g} points of what they do to {first}.",
    "dependent": "For models trained on this cohort, what occlusion or restoring does depends on "
    "the backbone: it differs between {first} and {others}.",
    "inconclusive": "Whether the trends of {first} carry over to {others} is inconclusive.",
}


def section(grid: Grid, outcomes: list[Outcome]) -> Section:
    featured = set(grid.featured)
    outcomes = [outcome for outcome in outcomes if outcome.planned.a in featured]
    made = Section("Comparisons")
    if not outcomes:
        return made
    finished = [outcome for outcome in outcomes if grid.finished(outcome.planned.terms)]
    made.blocks += [*forests(finished, grid.record.alpha), _families(outcomes)]
    for name, own in grouped(outcomes, lambda outcome: topic(outcome.planned.a)).items():
        asked = grouped(own, lambda outcome: outcome.planned.question)
        made.findings += _findings(grid, name, asked)
        made.blocks += [
            comparison_table(group, folded=True)
            for question, group in asked.items()
            if question not in _NO_TABLE
        ]
    return made


def comparison_table(outcomes: list[Outcome], folded: bool = False) -> Table:
    """Of one question and topic."""
    question, first, _ = outcomes[0].planned
    sides = [list(zip(o.planned.a, o.planned.b, strict=True)) for o in outcomes]
    usual = Cell("", "")._replace(task=first.task, protocol=first.protocol)
    shown = [i for i, value in enumerate(usual) if any(s[i] != (value, value) for s in sides)]
    recovery = question == questions.RECOVERED
    rows: list[Row] = []
    for outcome, pairs in zip(outcomes, sides, strict=True):
        cell = [a if a == b else f"{a} vs {b}" for a, b in (pairs[i] for i in shown)]
        p = [p_value(outcome.adjusted[scope]) for scope in SCOPES]
        if recovery:
            p[0] = extent(smallest_margin(outcome))
        rows.append([*cell, points(outcome.estimate, outcome.interval), *p, outcome.explained])
    tests = ["smallest margin" if recovery else "p, new cohorts", "p, this cohort"]
    return Table(
        f"{question.capitalize()}: {topic(first)}",
        [*(Cell._fields[i] for i in shown), "difference, points", *tests, "verdict"],
        rows,
        "A difference is the first of each pair minus the second. The p-values carry Holm's "
        "correction; the intervals, which are in the verdict's scope, "
        + ("and the margins do not." if recovery else "do not."),
        folded,
    )


def _families(outcomes: list[Outcome]) -> Table:
    columns = [{HOLDS["procedure"]}, {HOLDS["cohort"], WITHIN_MARGIN}, {NOT_SHOWN}, {NOT_TESTED}]
    rows: list[Row] = [
        [
            family,
            plain(len(members)),
            *(plain(sum(o.verdict in w for o in members)) for w in columns),
        ]
        for family, members in grouped(outcomes, lambda outcome: outcome.planned.family).items()
    ]
    return Table(
        "Families of comparisons",
        ["family", "size", "shown, new cohorts", "shown, this cohort", NOT_SHOWN, NOT_TESTED],
        rows,
        "Holm's correction spans each family. comparisons.csv has every comparison.",
        folded=True,
    )


def _findings(grid: Grid, name: str, asked: dict[str, list[Outcome]]) -> Iterator[Finding]:
    for number, question in enumerate(question for question in PHRASINGS if question in asked):
        told = [outcome for outcome in asked[question] if grid.finished(outcome.planned.terms)]
        if question == questions.RESTORED:
            # After other training it is the same comparison as RETRAINING, which tells of it.
            told = [outcome for outcome in told if outcome.planned.a.train_on == "clean"]
        if told:
            yield Finding(name, answer(told), PHRASINGS[question].headline or number == 0)
    # Recovery and trends mean nothing until there is a loss, if the study looks for one.
    occluded = asked.get(questions.OCCLUDED, [])
    lost = {o.planned.a for o in occluded if o.shown and (o.estimate or 0) < 0}
    margin = grid.record.margin
    restored = asked.get(questions.RECOVERED, [])
    restored = [o for o in restored if not occluded or unrestored(o.planned.a) in lost]
    if margins := [found for o in restored if (found := smallest_margin(o)) is not None]:
        yield Finding(
            name,
            f"Of {wording.counted(len(restored), 'restored cell')}"
            f"{' whose occlusion costs accuracy' * bool(occluded)}, "
            f"{sum(o.shown for o in restored) or 'none'} can be shown to come within "
            f"{100 * margin:g} points of clean, for models trained on this cohort. The smallest "
            f"margin that any supports is {extent(min(margins)).text} points.",
            headline=not occluded,
        )
    trends = grouped(asked.get(questions.TREND, []) if lost else [], lambda o: o.planned.a.backbone)
    answers = grouped(trends, lambda b: stats.dependence([o.comparison for o in trends[b]], margin))
    for verdict, others in answers.items():
        first = trends[others[0]][0].planned.b.backbone
        words = {"first": first, "others": wording.listed(others), "margin": 100 * margin}
        yield Finding(name, _TRENDS[verdict].format(**words))
