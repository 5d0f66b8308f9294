"""How much splitting by image inflates accuracy."""

from statistics import fmean

from gaitray.analysis import Analysis
from gaitray.analysis.grid import grouped
from gaitray.cell import Cell
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.units import POINTS, unit_of

_WHY = (
    "A split by image puts other walks of each test subject in the training set, so a model can "
    "score by recognising the person. Such figures are leaky: they are described, never tested."
)


def section(study: Analysis) -> Section:
    leaky, scores = next(filter(study.is_leaky, study.cells), None), study.leakage
    made = Section("Splitting by image", [_WHY] if leaky else [])
    gaps = {key: by_image - sound for key, (sound, by_image) in scores.items()}
    cells = {task: Cell(task, "") for task in study.record.tasks}
    units = {task: unit_of(study, cell) for task, cell in cells.items()}
    for task, own in grouped((key for key in gaps if key[3] == "clean"), lambda k: k[0]).items():
        most, unit = max(own, key=lambda key: abs(gaps[key])), units[task]
        what = "score" if unit == POINTS else unit.quantity
        text = f"Splitting by image, which leaks, moves the {what} on clean images by "
        text += f"{unit.change(fmean(gaps[key] for key in own))} on average"
        text += f", and by {unit.signed(gaps[most])} for {most[1]}." if own[1:] else "."
        made.findings.append(Finding(task, text, headline=True))
    for unit, own in grouped(scores, lambda key: units[key[0]]).items():
        task = own[0][0]
        rows: list[Row] = [[*k, *map(unit.entry, scores[k]), unit.difference(gaps[k])] for k in own]
        header = ["task", "backbone", "train_on", "images", "by subject", "by image (leaky)"]
        metric = study.metric_name(cells[task]).capitalize() + f" in {unit.symbol}" * bool(
            unit.symbol
        )
        note = f"{metric}, averaged over the cells that both splits have."
        title, change = "Inflation from a leaky split", "inflation"
        if unit != POINTS:
            title, change = f"Error under a leaky split: {task}", "change"
        made.blocks += [Table(title, [*header, change], rows, note)]
    return made
