"""The published figures, and which of a study's cells answer to the occlusion paper's."""

from pathlib import Path

import pandas as pd

from gaitray.analysis.grid import Grid
from gaitray.cell import Cell
from gaitray.results.record import Method

CITATIONS = {
    "occlusion": "'Impacts of Occlusion on the Symmetry of Gait Representations for Age and Gender "
    "Estimation', Symmetry 18(7):1082, 2026",
    "identification": "Yu, Peng, Ji and Jiang, 'Research on Gait Recognition Based on Deep "
    "Transfer Features', Academic Journal of Science and Technology 13(2), 2024",
}


def published(paper: str) -> pd.DataFrame:
    path = Path(__file__).with_name("published") / f"{paper}.csv"
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def of_kind(models: dict[str, Method], kind: str) -> str:
    """The study's name for its first model of this kind; the kind itself if it has none."""
    names = [name for name, model in models.items() if model.kind == kind]
    return kind if kind in models or not names else names[0]


def counterpart(
    grid: Grid, task: str, backbone: str, occlusion: str = "clean", mode: str = "none"
) -> Cell:
    """The paper trains on clean images, but retrains for restored ones."""
    if task in grid.record.tasks and grid.task(Cell(task, "")).unit is not None:
        backbone = ""  # the paper has classes, so a number of that name answers to nothing
    backbone = of_kind(grid.record.backbones, backbone)
    if mode == "none":
        return Cell(task, backbone, "clean", occlusion)
    return Cell(task, backbone, "matched", occlusion, mode, of_kind(grid.record.restorers, "gan"))
