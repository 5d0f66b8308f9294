"""What this study could have detected, and what would help."""

import numpy as np

from gaitray import stats
from gaitray.report import questions
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.grid import Grid, grouped
from gaitray.report.outcomes import Outcome
from gaitray.report.sentences import PHRASINGS
from gaitray.report.wording import extent, topic
from gaitray.stats.comparison import SCOPES
from gaitray.stats.planning import Plan

_SCOPE_NAMES = {"procedure": "new cohorts", "cohort": "models trained on this cohort"}
_QUESTIONS = [questions.OCCLUDED, questions.RESTORED, questions.SPECIFIC, questions.BACKBONES]


def section(grid: Grid, outcomes: list[Outcome]) -> Section:
    made = Section("Planning")
    rows: list[Row] = []
    for name, own in grouped(outcomes, lambda outcome: topic(outcome.planned.a)).items():
        asked = grouped(own, lambda outcome: outcome.planned.question)
        plans = {
            (question, scope): Plan(*np.median(found, axis=0))
            for question in [q for q in _QUESTIONS if q in asked]
            or [q for q in PHRASINGS if q in asked]
            for scope in SCOPES
            if (found := [stats.plan(i) for o in asked[question] if (i := o.scope(scope))])
        }
        rows += [
            [name, question, _SCOPE_NAMES[scope], *map(extent, plan), plan.advice]
            for (question, scope), plan in plans.items()
        ]
        for (question, scope), plan in list(plans.items())[:1]:
            now, subjects, repeats = (extent(size).text for size in plan)
            text = (
                f"For {_SCOPE_NAMES[scope]}, the smallest difference that a typical test of "
                f"{question} could detect is {now} points. Twice the subjects would make it "
                f"{subjects}; twice the repeats, {repeats}."
            )
            made.findings.append(Finding(name, text))
    if rows:
        header = ["task", "question", "scope", "now", "twice the subjects", "twice the repeats"]
        note = (
            "The true difference that one test finds four times in five, as the median over the "
            "question's comparisons. A family of many tests needs a larger one."
        )
        title = "Smallest detectable difference, in points"
        made.blocks.append(Table(title, [*header, "helps most"], rows, note))
    return made
