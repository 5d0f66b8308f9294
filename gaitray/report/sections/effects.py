"""The planned comparisons: their answers, forest plots and tables."""

from collections.abc import Iterator

from gaitray.analysis import NOT_SHOWN, NOT_TESTED, SCOPES, Analysis, Test, questions
from gaitray.analysis.grid import grouped
from gaitray.analysis.overall import RECOVERY
from gaitray.cell import Cell
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.forest import forests
from gaitray.report.sentences import PHRASINGS, answer
from gaitray.report.units import unit_of
from gaitray.report.wording import difference, judged, listed, p_value, plain, restorer

# Too many to read, or shown in their own sections.
_NO_TABLE = {
    questions.SLID,
    questions.BACKBONES_TREATED,
    questions.TREND,
    questions.TUNED,
    questions.FUSION,
}
_AXES = ("backbone", "train_on", "occlusion", "restorer", "subset")
_TRENDS = {
    "independent": "For models trained on this cohort, what occlusion and restoring do to {others} "
    "is within {margin} of what they do to {first}.",
    "dependent": "For models trained on this cohort, what occlusion or restoring does depends on "
    "the backbone: it differs between {first} and {others}.",
    "inconclusive": "Whether the trends of {first} carry over to {others} is inconclusive.",
}


def section(study: Analysis) -> Section:
    made = Section("Comparisons")
    if tests := [test for own in study.by_topic.values() for test in own]:
        made.blocks += [*forests(study, [t for t in tests if t.finished]), _families(tests)]
    for name, own in study.by_topic.items():
        asked = grouped(own, lambda test: test.question)
        made.findings += [*_answers(study, name, asked), *_after_a_loss(study, name, asked)]
        listable = [group for question, group in asked.items() if question not in _NO_TABLE]
        made.blocks += [_table(study, group, folded=True) for group in listable]
    return made


def comparison_tables(study: Analysis, question: str) -> list[Table]:
    """Lists one question's tests, in a table for each task."""
    tests = [test for test in study.tests if test.question == question]
    return [_table(study, own) for own in grouped(tests, lambda t: study.topic(t.cell)).values()]


def _table(study: Analysis, tests: list[Test], folded: bool = False) -> Table:
    first, unit = tests[0], unit_of(study, tests[0].cell)
    sides = [list(zip(_names(test.cell), _names(test.other), strict=True)) for test in tests]
    usual = _names(Cell("", ""))
    varying = [i for i, value in enumerate(usual) if any(s[i] != (value, value) for s in sides)]
    recovery = first.question == questions.RECOVERED
    rows: list[Row] = []
    for test, pairs in zip(tests, sides, strict=True):
        # The title already says that the other side is clean, or not restored.
        cell = [a if b in (a, usual[i]) else f"{a} vs {b}" for i in varying for a, b in [pairs[i]]]
        p = [p_value(test.adjusted[scope]) for scope in SCOPES]
        p[0] = unit.extent(test.smallest_margin) if recovery else p[0]
        rows.append([*cell, *difference(test, unit), *p, judged(test)])
    header = [*(_AXES[i] for i in varying), unit.label("difference"), "interval for"]
    header += ["smallest margin" if recovery else "p, new cohorts", "p, this cohort", "verdict"]
    note = "In 'A against B' and 'A vs B', the difference is A minus B. The "
    note += "p-values carry Holm's correction; intervals and margins do not."
    note += " These are errors: a negative difference favours A." * (
        study.task(first.cell).better < 0
    )
    title = f"{first.question.capitalize()}: {study.topic(first.cell)}"
    return Table(title, header, rows, note, folded)


def _names(cell: Cell) -> tuple[str, ...]:
    return cell.backbone, cell.train_on, cell.occlusion, restorer(cell), cell.subset


def _families(tests: list[Test]) -> Table:
    kinds = [*SCOPES, NOT_SHOWN, NOT_TESTED]
    rows: list[Row] = [
        [
            name,
            plain(len(own)),
            *(plain(sum(k in (t.holds, t.verdict) for t in own)) for k in kinds),
        ]
        for name, own in grouped(tests, lambda test: test.family).items()
    ]
    header = ["significant, new cohorts", "significant, this cohort", "not significant", NOT_TESTED]
    note = "Holm's correction spans each family. comparisons.csv has every comparison."
    return Table("Families of comparisons", ["family", "size", *header], rows, note, folded=True)


def _answers(study: Analysis, name: str, asked: dict[str, list[Test]]) -> Iterator[Finding]:
    for number, question in enumerate(question for question in PHRASINGS if question in asked):
        told = [test for test in asked[question] if test.finished]
        if question == questions.RESTORED:
            # After other training it is the same comparison as RETRAINING, which tells of it.
            told = [test for test in told if test.cell.train_on == "clean"]
        if told:
            headline = PHRASINGS[question].headline or number == 0
            yield Finding(
                name, answer(told, study.record, unit_of(study, told[0].cell)), headline, told
            )


def _after_a_loss(study: Analysis, name: str, asked: dict[str, list[Test]]) -> Iterator[Finding]:
    own = [found for found in study.recovery_and_trends if study.topic(found.cell) == name]
    for (question, verdict), alike in grouped(own, lambda v: (v.question, v.verdict)).items():
        first, others = alike[0], listed([found.cell.backbone for found in alike])
        unit = unit_of(study, first.cell)
        margin = unit.amount(study.margin(first.cell)).replace(".0 points", " points")
        if question == RECOVERY:
            text = (
                f"For models trained on this cohort, {first.detail} are significantly within "
                f"{margin} of clean. The smallest margin that any supports is "
                f"{unit.amount(first.estimate or 0)}."
            )
            yield Finding(name, text, questions.OCCLUDED not in asked, alike)
        else:
            text = _TRENDS[verdict].format(first=first.detail, others=others, margin=margin)
            yield Finding(name, text, False, alike)
