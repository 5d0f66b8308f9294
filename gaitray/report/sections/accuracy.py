"""Every cell's accuracy, with its interval and the baseline."""

from functools import partial

from gaitray.analysis import NOT_SHOWN, Analysis
from gaitray.analysis.grid import distinct, grouped
from gaitray.cell import Cell
from gaitray.report import wording
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.wording import Number, heading, percent, restorer


def section(study: Analysis) -> Section:
    cells = [cell for cell in study.cells if not study.is_sliding(cell)]
    groups = grouped(cells, partial(heading, study)).values()
    made = Section("Accuracy", [_table(study, group) for group in groups])
    for name, group in grouped(study.baselines, study.topic).items():
        train_on = min((cell.train_on for cell in group), key=lambda name: name != "clean")
        alike = grouped((c for c in group if c.train_on == train_on), lambda cell: cell.subset)
        made.findings += [_clean(study, probes) for probes in alike.values()]
        if (first := study.baselines[group[0]]).reason:
            made.findings.append(Finding(name, f"Nothing is tested here: {first.reason}.", True))
    return made


def entry(study: Analysis, cell: Cell) -> Number:
    """Writes the cell's score with its interval, or what stands in its way."""
    if cell not in study.cells:
        return Number("")
    if cell not in study.arms:
        failed = any(study.states[part].state == "failed" for part in study.cells[cell])
        return Number("failed" if failed else "waiting")
    number = percent(study.arms[cell].accuracy, study.bounds(cell))
    return Number(f"{number.text} so far") if study.incomplete([cell]) else number


def _table(study: Analysis, cells: list[Cell]) -> Table:
    first, task = cells[0], study.task(cells[0])
    backbones = distinct(cell.backbone for cell in cells)
    restored = any(cell.mode != "none" for cell in cells)
    order = ["clean", *study.record.regions]
    treatments = distinct(cell._replace(backbone="") for cell in cells)
    rows: list[Row] = [
        [cell.occlusion, *[restorer(cell)] * restored]
        + [entry(study, cell._replace(backbone=name)) for name in backbones]
        for cell in sorted(treatments, key=lambda cell: order.index(cell.occlusion))
    ]
    note = ""
    if arm := next((study.arms[cell] for cell in cells if not study.incomplete([cell])), None):
        guess = [percent(task.baseline(arm))] * len(backbones)
        rows.insert(0, [task.baseline_name.removeprefix("the "), *[""] * restored, *guess])
        note = f"In brackets: the approximate {wording.level(study.record.alpha, arm.scope)}."
        note = f"No intervals: {arm.refusal}." if arm.refusal else note
    if study.is_leaky(first):
        note += " Its test subjects were also trained on, so these figures may be far too high."
    return Table(
        f"{study.metric_name(first).capitalize()} (%): {heading(study, first)}",
        ["occlusion", *["restorer"] * restored, *backbones],
        rows,
        note + " Views are pooled." * (first not in study.states),
    )


def _clean(study: Analysis, cells: list[Cell]) -> Finding:
    task = study.task(cells[0])
    best, *rest = sorted(cells, key=lambda cell: -task.better * study.arms[cell].accuracy)
    found = study.baselines[best]
    text = f"On clean images{wording.aside(best)}, {best.backbone} reaches {found.estimate:.1%} "
    text += study.metric_name(best)
    if bounds := found.bounds:
        level = wording.level(study.record.alpha, found.scope)
        text += f" ({level}: {100 * bounds[0]:.1f} to {100 * bounds[1]:.1f})"
    if rest:
        scores = [f"{cell.backbone} {study.arms[cell].accuracy:.1%}" for cell in rest]
        text += f"; {wording.listed(scores, most=4)}"
    text += f". {wording.capital(found.detail)}"
    text += f"; {best.backbone} is not significantly better" * (found.verdict == NOT_SHOWN)
    return Finding(study.topic(best), text + ".", True, [found])
