"""Every cell's accuracy, with its interval and the baseline."""

import numpy as np

from gaitray import stats
from gaitray.cell import Cell
from gaitray.report import wording
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.grid import Grid, distinct, grouped
from gaitray.report.outcomes import Outcome
from gaitray.report.wording import Number, heading, percent, restorer, topic
from gaitray.results.record import IDENTITY, LEAKY


def section(grid: Grid, outcomes: list[Outcome]) -> Section:
    cells = [cell for cell in grid.cells if not grid.is_sliding(cell)]
    made = Section("Accuracy", [_table(grid, group) for group in grouped(cells, heading).values()])
    scored = [
        cell
        for cell in grid.featured
        if cell.occlusion == "clean" and cell in grid.arms and not grid.incomplete([cell])
    ]
    for name, group in grouped(scored, topic).items():
        train_on = min((cell.train_on for cell in group), key=lambda name: name != "clean")
        for probes in grouped(group, lambda cell: cell.subset).values():
            alike = [cell for cell in probes if cell.train_on == train_on]
            made.findings += [Finding(name, _clean(grid, alike), True)] if alike else []
        reason = grid.arms[group[0]].refusal
        if reason:
            made.findings.append(Finding(name, f"Nothing is tested here: {reason}.", True))
    return made


def entry(grid: Grid, cell: Cell) -> Number:
    """The cell's accuracy with its interval, or what stands in its way."""
    if cell not in grid.cells:
        return Number("")
    if cell not in grid.arms:
        failed = any(grid.states[part].state == "failed" for part in grid.cells[cell])
        return Number("failed" if failed else "waiting")
    arm = grid.arms[cell]
    number = percent(arm.accuracy, arm.interval(grid.record.alpha))
    return Number(f"{number.text} so far") if grid.incomplete([cell]) else number


def baseline(arm: stats.Arm) -> float:
    """The score of always naming the largest class."""
    return float(np.bincount(arm.design.label, arm.design.weights[arm.metric]).max())


def _table(grid: Grid, cells: list[Cell]) -> Table:
    first = cells[0]
    backbones = distinct(cell.backbone for cell in cells)
    restored = any(cell.mode != "none" for cell in cells)
    order = ["clean", *grid.record.regions]
    treatments = distinct(cell._replace(backbone="") for cell in cells)
    rows: list[Row] = [
        [cell.occlusion, *[restorer(cell)] * restored]
        + [entry(grid, cell._replace(backbone=name)) for name in backbones]
        for cell in sorted(treatments, key=lambda cell: order.index(cell.occlusion))
    ]
    arms = [grid.arms[cell] for cell in cells if not grid.incomplete([cell])]
    if arms and first.task != IDENTITY:
        majority = [percent(baseline(arms[0]))] * len(backbones)
        rows.insert(0, ["majority class", *[""] * restored, *majority])
    note = f"In brackets: the approximate {wording.level(grid.record.alpha)}."
    if arms and arms[0].refusal:
        note = f"No intervals: {arms[0].refusal}."
    if first.protocol == LEAKY:
        note += " Its test subjects were also trained on, so these figures may be far too high."
    metric = wording.metric_name(grid.record, first).capitalize()
    return Table(
        f"{metric} (%): {heading(first)}",
        ["occlusion", *["restorer"] * restored, *backbones],
        rows,
        note + (" Views are pooled." if first.task == IDENTITY else ""),
    )


def _clean(grid: Grid, cells: list[Cell]) -> str:
    best, *rest = sorted(cells, key=lambda cell: -grid.arms[cell].accuracy)
    arm, alpha = grid.arms[best], grid.record.alpha
    metric = wording.metric_name(grid.record, best)
    text = (
        f"On clean images{wording.aside(best)}, {best.backbone} reaches {arm.accuracy:.1%} {metric}"
    )
    if bounds := arm.interval(alpha):
        text += f" ({wording.level(alpha)} {100 * bounds[0]:.1f} to {100 * bounds[1]:.1f})"
    if rest:
        scores = [f"{cell.backbone} {grid.arms[cell].accuracy:.1%}" for cell in rest]
        text += f"; {wording.listed(scores, most=4)}"
    if best.task == IDENTITY:
        return text + "."
    text += f". Always naming the majority class scores {baseline(arm):.1%}"
    return text + ("; beating that is not shown." if bounds and bounds[0] <= baseline(arm) else ".")
