"""What this study could have detected, and what would help."""

from gaitray.analysis import Analysis
from gaitray.analysis.wording import SCOPE_NAMES
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.units import POINTS, unit_of


def section(study: Analysis) -> Section:
    made, record = Section("Planning"), study.record
    rows: list[Row] = []
    units = {name: unit_of(study, tests[0].cell) for name, tests in study.by_topic.items()}
    # With one fit a split, the seed's part in the spread among fits is not known.
    bounded = record.seeds == 1 and not all(p.fixed for p in record.protocols.values())
    for name, plans in study.detectable.items():
        unit = units[name]
        rows += [[name, q, SCOPE_NAMES[s], *map(unit.extent, p), p.advice] for q, s, p in plans]
        for question, scope, plan in plans[:1]:
            _, subjects, repeats, seeds = (unit.extent(size).text for size in plan)
            text = (
                f"For {SCOPE_NAMES[scope]}, the smallest difference that a typical test of "
                f"{question} could detect is {unit.amount(plan.detectable)}. Twice the subjects "
                f"would make it {subjects}; twice the repeats, {repeats}; twice the seeds, "
                f"{seeds}{' at best' * bounded}."
            )
            made.findings.append(Finding(name, text))
    if rows:
        twice = [f"twice the {what}" for what in ("subjects", "repeats", "seeds")]
        note = (
            "The true difference that one test finds four times in five, as the median over the "
            "question's comparisons. A family of many tests needs a larger one."
        )
        note += " With one seed, what more seeds would bring is an upper bound." * bounded
        in_points = set(units.values()) == {POINTS}
        note += " Accuracies are in points, and errors in their own unit." * (not in_points)
        title = "Smallest detectable difference" + ", in points" * in_points
        header = ["task", "question", "scope", "now", *twice, "helps most"]
        made.blocks.append(Table(title, header, rows, note))
    return made
