"""Accuracy against the hidden share of the body, for occlusions that come in several sizes."""

from typing import Any

import numpy as np

from gaitray.cell import Cell
from gaitray.report import wording
from gaitray.report.content import Figure, Section
from gaitray.report.figures import legend, series_style, wrapped
from gaitray.report.grid import Grid, clean, distinct, grouped
from gaitray.report.outcomes import Outcome
from gaitray.results.record import Region

_SIZES = {"area", "width", "size"}  # settings that say how much is hidden, and not where
_PANELS_A_ROW = 3


def size_series(regions: dict[str, Region]) -> dict[str, list[str]]:
    """Regions that differ only in size, smallest first, under a name for what they share."""

    def shared(name: str) -> str:
        settings = regions[name].settings.items()
        rest = [f"{k} {v}" for k, v in settings if k not in {*_SIZES, "family"} and v is not None]
        return ", ".join([regions[name].kind, *rest])

    sized = [name for name, region in regions.items() if _SIZES & region.settings.keys()]
    series = grouped(sorted(sized, key=lambda name: regions[name].hidden), shared)
    return {title: names for title, names in series.items() if len(names) > 1}


def section(grid: Grid, outcomes: list[Outcome]) -> Section:
    series = size_series(grid.record.regions)
    names = {name for members in series.values() for name in members}
    cells = [c for c in grid.featured if c.occlusion in names and not grid.incomplete([c])]
    groups = grouped(cells, wording.heading).values()
    return Section("Hidden area", [_figure(grid, series, group) for group in groups])


def _figure(grid: Grid, series: dict[str, list[str]], cells: list[Cell]) -> Figure:
    record = grid.record
    title_of = {name: title for title, names in series.items() for name in names}
    panels = grouped(cells, lambda cell: f"{cell.backbone}: {title_of[cell.occlusion]}")
    restorers = distinct(map(wording.restorer, cells))
    columns = min(len(panels), _PANELS_A_ROW)
    rows = -(-len(panels) // columns)

    def hidden(cell: Cell) -> float:
        return 0 if cell.occlusion == "clean" else 100 * record.regions[cell.occlusion].hidden

    def draw(canvas: Any) -> None:
        for number, (title, members) in enumerate(panels.items()):
            first = canvas.axes[0] if number else None
            axes = canvas.add_subplot(rows, columns, number + 1, sharey=first)
            axes.set(title=wrapped(title, 36), xlabel="silhouette hidden, %")
            if number % columns == 0:
                axes.set_ylabel(f"{wording.metric_name(record, cells[0])}, %")
            for name, line in grouped(members, wording.restorer).items():
                start = [c for c in [clean(line[0])] if not grid.incomplete([c])]
                line = sorted(start + line, key=hidden)
                arms, x = [grid.arms[cell] for cell in line], list(map(hidden, line))
                style = series_style(restorers.index(name))
                axes.plot(x, [100 * arm.accuracy for arm in arms], markersize=3, **style)
                bounds = [arm.interval(record.alpha) or (np.nan, np.nan) for arm in arms]
                low, high = 100 * np.transpose(bounds)
                axes.fill_between(x, low, high, color=style["color"], alpha=0.12, linewidth=0)
        legend(canvas, ["not restored" if name == "none" else name for name in restorers])

    return Figure(
        f"Accuracy against hidden area: {wording.heading(cells[0])}",
        (max(2.8 * columns, 4), 2.2 * rows + 0.7),
        draw,
        f"Bands are approximate {wording.level(record.alpha)}s, where a test is possible.",
    )
