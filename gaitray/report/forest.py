"""Forest plots: a row an occlusion, a colour a backbone, a panel a contrast."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gaitray.analysis import SCOPES, Analysis, Test
from gaitray.analysis.grid import distinct, grouped
from gaitray.analysis.questions import OCCLUDED, RESTORED, RETRAINING, SPECIFIC
from gaitray.report.content import Figure
from gaitray.report.figures import legend, series_style, wrapped
from gaitray.report.units import Unit, unit_of
from gaitray.report.wording import heading, level, only_leaders, restorer

_PANELS_A_FIGURE = 4
_TITLES = {
    OCCLUDED: "occluded - clean",
    RESTORED: "{restorer} - occluded",
    SPECIFIC: "{a.method}: specific - general",
    RETRAINING: "{restorer} - {b.train_on} training on occluded",
}


def forests(study: Analysis, tests: list[Test]) -> Iterator[Figure]:
    """Draws tests whose cells are finished."""
    drawn = [t for t in tests if t.question in _TITLES and study.leads(t.cell)]
    drawn = [test for test in drawn if not _drawn_as_restored(test)]
    drawn.sort(key=lambda test: list(_TITLES).index(test.question))
    for title, group in grouped(drawn, lambda test: heading(study, test.cell)).items():
        panels = list(grouped(group, _panel_title).items())
        for start in range(0, len(panels), _PANELS_A_FIGURE):
            name = f"Differences: {title}" + (", continued" if start else "")
            yield _forest(name, dict(panels[start : start + _PANELS_A_FIGURE]), study)


def _drawn_as_restored(test: Test) -> bool:
    return test.question == RETRAINING and test.cell.train_on == test.other.train_on


def _panel_title(test: Test) -> str:
    return _TITLES[test.question].format(a=test.cell, b=test.other, restorer=restorer(test.cell))


def _forest(title: str, panels: dict[str, list[Test]], study: Analysis) -> Figure:
    cells = [test.cell for tests in panels.values() for test in tests]
    rows = distinct(cell.occlusion for cell in cells)
    backbones = distinct(cell.backbone for cell in cells)
    unit = unit_of(study, cells[0])
    label = unit.name if unit.quantity == "accuracy" else unit.label(unit.quantity)

    def draw(canvas: Any) -> None:
        every = canvas.subplots(1, len(panels), squeeze=False)[0]
        for axes, (name, tests) in zip(every, panels.items(), strict=True):
            axes.set(title=wrapped(name), xlabel=label, ylim=(len(rows) - 0.5, -0.5), yticks=[])
            axes.spines["left"].set_visible(False)
            axes.locator_params("x", nbins=5)
            axes.axvline(0, color="0.3", linewidth=0.7)
            edges = np.arange(len(rows) + 1) - 0.5
            stripes = {"step": "post", "color": "0.95", "linewidth": 0, "zorder": 0}
            across = np.arange(len(edges)) % 2 == 0
            axes.fill_betweenx(edges, across, transform=axes.get_yaxis_transform(), **stripes)
            for backbone, own in grouped(tests, lambda t: t.cell.backbone).items():
                number = backbones.index(backbone)
                shift = 0.8 * ((number + 0.5) / len(backbones) - 0.5)
                heights = [rows.index(t.cell.occlusion) + shift for t in own]
                _series(axes, own, heights, series_style(number), unit)
        every[0].set_yticks(range(len(rows)), map(wrapped, rows))
        every[0].tick_params("y", length=0)
        legend(canvas, backbones)

    inches = max(1 + 1.9 * len(panels), 4.5), 1.5 + len(rows) * (0.1 + 0.085 * len(backbones))
    note = (
        f"Thin lines are {level(study.record.alpha)}s for new cohorts; thick lines, for this "
        "cohort. A filled mark is a significant difference, after Holm's correction."
        + " Left of zero is better."
        * (study.task(cells[0]).better < 0)
    )
    return Figure(title, inches, draw, note + only_leaders(study))


def _series(
    axes: Any, own: list[Test], heights: list[float], style: dict[str, Any], unit: Unit
) -> None:
    colour = style["color"]
    for scope, width in zip(SCOPES, (0.6, 1.8), strict=True):
        found = zip(heights, (test.interval(scope) for test in own), strict=True)
        bounds = [(y, unit.possible((i.low, i.high))) for y, i in found if i]
        if lines := [(y, *np.multiply(unit.factor, ends)) for y, ends in bounds]:
            axes.hlines(*zip(*lines, strict=True), color=colour, linewidth=width)
    axes.scatter(
        [unit.factor * (test.estimate or 0) for test in own],
        heights,
        s=14,
        marker=style["marker"],
        facecolors=[colour if test.holds else "white" for test in own],
        edgecolors=colour,
        linewidths=0.8,
        zorder=3,
    )
