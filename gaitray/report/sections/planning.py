"""What this study could have detected, and what would help."""

from gaitray.analysis import Analysis
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.wording import SCOPE_NAMES, extent


def section(study: Analysis) -> Section:
    made = Section("Planning")
    rows: list[Row] = []
    for name, plans in study.detectable.items():
        rows += [[name, q, SCOPE_NAMES[s], *map(extent, plan), plan.advice] for q, s, plan in plans]
        for question, scope, plan in plans[:1]:
            now, subjects, repeats = (extent(size).text for size in plan)
            text = (
                f"For {SCOPE_NAMES[scope]}, the smallest difference that a typical test of "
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
