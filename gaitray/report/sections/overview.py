"""The opening table, a row for each task and backbone, and the warnings beneath it."""

from gaitray.analysis import NOT_SHOWN, Analysis
from gaitray.analysis.grid import distinct
from gaitray.analysis.overview import Extreme
from gaitray.analysis.wording import said
from gaitray.cell import Cell
from gaitray.report import wording
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.sections.accuracy import entry
from gaitray.report.units import POINTS, Unit, unit_of
from gaitray.report.wording import Judgement, counted, heading, listed

WARNINGS = "Warnings"  # the topic of findings that put the others in doubt


def section(study: Analysis) -> Section:
    made = Section("At a glance", [table(study)] if study.overview else [])
    judged = [study.baselines[g.cell] for g in study.overview if g.cell in study.baselines]
    weak = [
        found for found in judged if found.verdict == NOT_SHOWN or study.is_guessing(found.cell)
    ]
    if weak:
        names = [
            f"{cell.backbone} for {heading(study, cell)} ({' against '.join(_scores(study, cell))})"
            for cell in (found.cell for found in weak)
        ]
        text = (
            "Possibly at chance, with no significant gain on guessing even on clean images: "
            f"{listed(names, 4)}. A model at chance says little about occlusion or restoring."
        )
        made.findings.append(Finding(WARNINGS, text, True, weak))
    return made


def table(study: Analysis) -> Table:
    glances = [glance for glance in study.overview if study.leads(glance.cell)]
    cells = [glance.cell for glance in glances]
    columns: dict[str, list[str | Judgement]] = {
        "task": [heading(study, cell) for cell in cells],
        "backbone": [cell.backbone for cell in cells],
        "clean images": [_clean(study, cell) for cell in cells],
        "worst occlusion": [_worst(study, g.worst) if g.worst else "" for g in glances],
        "does restoring help?": [
            _restoring(study, g.restoring) if g.restoring else "" for g in glances
        ],
    }
    columns = {name: entries for name, entries in columns.items() if any(entries)}
    rows: list[Row] = list(zip(*columns.values(), strict=True))
    notes = (_note(study.metric_name(cell), unit_of(study, cell)) for cell in cells)
    note = " ".join(distinct(notes))
    if "does restoring help?" in columns:
        note += " Restoring is tested for each occlusion and restorer, against no restoring."
    if any(cell.train_on != cells[0].train_on for cell in study.cells):
        note += f" These models have train_on: {cells[0].train_on}."
    return Table("At a glance", list(columns), rows, note + wording.only_leaders(study))


def _note(metric: str, unit: Unit) -> str:
    if unit == POINTS:
        return f"Scores are {metric}; changes are in points."
    return f"An error is the {metric}: lower is better, and a rise is a loss."


def _scores(study: Analysis, cell: Cell) -> list[str]:
    """Writes the cell's score, and that of guessing."""
    return [
        unit_of(study, cell).score(v) for v in (study.arms[cell].accuracy, study.baseline(cell))
    ]


def _change(study: Analysis, found: Extreme) -> str:
    return f"{found.cell.occlusion} {unit_of(study, found.cell).signed(found.estimate or 0)}"


def _clean(study: Analysis, cell: Cell) -> Judgement:
    if (found := study.baselines.get(cell)) is None:
        return Judgement("", [], entry(study, cell).text)
    score, guess = _scores(study, cell)
    lead = score if unit_of(study, cell) == POINTS else f"error {score}"
    return Judgement(said(found.verdict), [found], lead, f"guessing: {guess}")


def _worst(study: Analysis, found: Extreme) -> Judgement:
    lead = _change(study, found)
    return Judgement(said(found.verdict), [found], lead, f"of {counted(found.count, 'occlusion')}")


def _restoring(study: Analysis, found: Extreme) -> Judgement:
    ways = {"helps": found.gains, "hurts": found.losses}
    lead = ", ".join(f"{way} in {count}" for way, count in ways.items() if count)
    lead = f"{lead} of {found.count}" if lead else "no clear effect" if found.bounds else "unknown"
    most = ("most: " if found.holds else "at best: ") * (found.count > 1)
    case = f"{_change(study, found)}, {wording.restorer(found.cell)}"
    return Judgement(said(found.verdict), [found], lead, most + case)
