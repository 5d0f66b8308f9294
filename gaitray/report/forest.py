"""Forest plots: a row an occlusion, a colour a backbone, a panel a contrast."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gaitray.report.content import Figure
from gaitray.report.figures import legend, series_style, wrapped
from gaitray.report.grid import distinct, grouped
from gaitray.report.outcomes import Outcome
from gaitray.report.questions import OCCLUDED, RESTORED, RETRAINING, SPECIFIC
from gaitray.report.wording import heading, level, possible, restorer
from gaitray.stats.comparison import SCOPES

_PANELS_A_FIGURE = 4
_TITLES = {
    OCCLUDED: "occluded - clean",
    RESTORED: "{restorer} - occluded",
    SPECIFIC: "{a.method}: specific - general",
    RETRAINING: "{restorer} - {b.train_on} training on occluded",
}


def forests(outcomes: list[Outcome], alpha: float) -> Iterator[Figure]:
    """Of outcomes whose cells are finished."""
    drawn = [o for o in outcomes if o.planned.question in _TITLES]
    drawn = [outcome for outcome in drawn if not _drawn_as_restored(outcome)]
    drawn.sort(key=lambda outcome: list(_TITLES).index(outcome.planned.question))
    for title, group in grouped(drawn, lambda outcome: heading(outcome.planned.a)).items():
        panels = list(grouped(group, _panel_title).items())
        for start in range(0, len(panels), _PANELS_A_FIGURE):
            name = f"Differences: {title}" + (", continued" if start else "")
            yield _forest(name, dict(panels[start : start + _PANELS_A_FIGURE]), alpha)


def _drawn_as_restored(outcome: Outcome) -> bool:
    question, a, b = outcome.planned
    return question == RETRAINING and a.train_on == b.train_on


def _panel_title(outcome: Outcome) -> str:
    question, a, b = outcome.planned
    return _TITLES[question].format(a=a, b=b, restorer=restorer(a))


def _forest(title: str, panels: dict[str, list[Outcome]], alpha: float) -> Figure:
    cells = [outcome.planned.a for outcomes in panels.values() for outcome in outcomes]
    rows = distinct(cell.occlusion for cell in cells)
    backbones = distinct(cell.backbone for cell in cells)

    def draw(canvas: Any) -> None:
        every = canvas.subplots(1, len(panels), squeeze=False)[0]
        for axes, (name, outcomes) in zip(every, panels.items(), strict=True):
            axes.set(title=wrapped(name), xlabel="points", ylim=(len(rows) - 0.5, -0.5), yticks=[])
            axes.spines["left"].set_visible(False)
            axes.locator_params("x", nbins=5)
            axes.axvline(0, color="0.3", linewidth=0.7)
            edges = np.arange(len(rows) + 1) - 0.5
            stripes = {"step": "post", "color": "0.95", "linewidth": 0, "zorder": 0}
            across = np.arange(len(edges)) % 2 == 0
            axes.fill_betweenx(edges, across, transform=axes.get_yaxis_transform(), **stripes)
            for backbone, own in grouped(outcomes, lambda o: o.planned.a.backbone).items():
                number = backbones.index(backbone)
                shift = 0.8 * ((number + 0.5) / len(backbones) - 0.5)
                heights = [rows.index(o.planned.a.occlusion) + shift for o in own]
                _series(axes, own, heights, series_style(number))
        every[0].set_yticks(range(len(rows)), map(wrapped, rows))
        every[0].tick_params("y", length=0)
        legend(canvas, backbones)

    inches = max(1 + 1.9 * len(panels), 4.5), 1.5 + len(rows) * (0.1 + 0.085 * len(backbones))
    note = (
        f"Thin lines are {level(alpha)}s for new cohorts; thick lines, for models trained on this "
        "one. A filled mark is a difference that is shown after Holm's correction."
    )
    return Figure(title, inches, draw, note)


def _series(axes: Any, own: list[Outcome], heights: list[float], style: dict[str, Any]) -> None:
    colour = style["color"]
    for scope, width in zip(SCOPES, (0.6, 1.8), strict=True):
        found = [
            (y, possible(i)) for y, o in zip(heights, own, strict=True) if (i := o.scope(scope))
        ]
        if lines := [(y, 100 * low, 100 * high) for y, (low, high) in found]:
            axes.hlines(*zip(*lines, strict=True), color=colour, linewidth=width)
    axes.scatter(
        [100 * (outcome.estimate or 0) for outcome in own],
        heights,
        s=14,
        marker=style["marker"],
        facecolors=[colour if outcome.shown else "white" for outcome in own],
        edgecolors=colour,
        linewidths=0.8,
        zorder=3,
    )
