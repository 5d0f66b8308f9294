"""The score against the hidden share of the body, for occlusions that come in several sizes."""

from typing import Any

import numpy as np

from gaitray.analysis import Analysis
from gaitray.analysis.grid import clean, distinct, grouped
from gaitray.analysis.wording import SCOPE_NAMES
from gaitray.cell import Cell
from gaitray.report import wording
from gaitray.report.content import Figure, Section
from gaitray.report.figures import legend, series_style, wrapped
from gaitray.report.units import unit_of
from gaitray.results.record import Region

_SIZES = {"area", "width", "size"}  # settings that say how much is hidden, and not where
_PANELS_A_ROW = 3


def size_series(regions: dict[str, Region]) -> dict[str, list[str]]:
    """Groups regions that differ only in size, smallest first, under what they share."""

    def shared(name: str) -> str:
        settings = regions[name].settings.items()
        rest = [f"{k} {v}" for k, v in settings if k not in {*_SIZES, "family"} and v is not None]
        return ", ".join([regions[name].kind, *rest])

    sized = [name for name, region in regions.items() if _SIZES & region.settings.keys()]
    series = grouped(sorted(sized, key=lambda name: regions[name].hidden), shared)
    return {title: names for title, names in series.items() if len(names) > 1}


def section(study: Analysis) -> Section:
    series = size_series(study.record.regions)
    names = {name for members in series.values() for name in members}
    cells = [c for c in study.featured if c.occlusion in names and not study.incomplete([c])]
    groups = grouped(filter(study.leads, cells), lambda cell: wording.heading(study, cell)).values()
    return Section("Hidden area", [_figure(study, series, group) for group in groups])


def _figure(study: Analysis, series: dict[str, list[str]], cells: list[Cell]) -> Figure:
    record, unit = study.record, unit_of(study, cells[0])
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
                axes.set_ylabel(", ".join(filter(None, [study.metric_name(cells[0]), unit.symbol])))
            for name, line in grouped(members, wording.restorer).items():
                start = [c for c in [clean(line[0])] if not study.incomplete([c])]
                line = sorted(start + line, key=hidden)
                arms, x = [study.arms[cell] for cell in line], list(map(hidden, line))
                style = series_style(restorers.index(name))
                axes.plot(x, [unit.factor * arm.accuracy for arm in arms], markersize=3, **style)
                bounds = [study.bounds(cell) or (np.nan, np.nan) for cell in line]
                low, high = unit.factor * np.transpose(bounds)
                axes.fill_between(x, low, high, color=style["color"], alpha=0.12, linewidth=0)
        legend(canvas, ["not restored" if name == "none" else name for name in restorers])

    scope = SCOPE_NAMES[study.arms[cells[0]].scope]
    return Figure(
        f"{unit.quantity.capitalize()} against hidden area: {wording.heading(study, cells[0])}",
        (max(2.8 * columns, 4), 2.2 * rows + 0.7),
        draw,
        f"Bands are {wording.level(record.alpha)}s for {scope}, where a test is possible."
        + wording.only_leaders(study),
    )
