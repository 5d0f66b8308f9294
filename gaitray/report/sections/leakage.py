"""How much splitting by image inflates accuracy."""

from statistics import fmean

from gaitray.cell import Cell
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.grid import Grid, grouped
from gaitray.report.outcomes import Outcome
from gaitray.report.wording import percent, points, signed
from gaitray.results.record import LEAKY

_WHY = (
    "A split by image puts other walks of each test subject in the training set, so a model can "
    "score by recognising the person. Such figures are leaky: they are described, never tested."
)


def section(grid: Grid, outcomes: list[Outcome]) -> Section:
    leaky = [cell for cell in grid.cells if cell.protocol == LEAKY and not grid.is_repeat(cell)]
    made = Section("Splitting by image", [_WHY] if leaky else [])
    paired = [
        cell
        for cell in leaky
        if _sound(cell) in grid.cells and not grid.incomplete([cell, _sound(cell)])
    ]
    rows: list[Row] = []
    for task, cells in grouped(paired, lambda cell: cell.task).items():
        gaps = {}
        for key, group in grouped(cells, lambda c: (c.backbone, c.train_on, _images(c))).items():
            by_image = fmean(grid.arms[cell].accuracy for cell in group)
            by_subject = fmean(grid.arms[_sound(cell)].accuracy for cell in group)
            gaps[key] = by_image - by_subject
            rows.append([task, *key, percent(by_subject), percent(by_image), points(gaps[key])])
        if on_clean := {key: gap for key, gap in gaps.items() if key[2] == "clean"}:
            most = max(on_clean, key=lambda key: on_clean[key])
            text = (
                f"Splitting by image, which leaks, moves the score on clean images by "
                f"{signed(fmean(on_clean.values()))} points on average"
            )
            text += (
                f", and by {signed(on_clean[most])} for {most[0]}." if len(on_clean) > 1 else "."
            )
            made.findings.append(Finding(task, text, headline=True))
    if rows:
        header = ["task", "backbone", "train_on", "images", "by subject", "by image (leaky)"]
        metric = grid.record.metric.replace("_", " ").capitalize()
        note = f"{metric} in %, averaged over the cells that both splits have."
        made.blocks.append(
            Table("Inflation from a leaky split", [*header, "inflation"], rows, note)
        )
    return made


def _sound(cell: Cell) -> Cell:
    return cell._replace(protocol="subjects")


def _images(cell: Cell) -> str:
    if cell.occlusion == "clean":
        return "clean"
    return "occluded" if cell.mode == "none" else "restored"
