"""How each network's training went, and what each model cost."""

from typing import Any

import pandas as pd

from gaitray.analysis import Analysis
from gaitray.analysis.grid import distinct, grouped
from gaitray.analysis.training import IMPROVING
from gaitray.cell import Cell
from gaitray.report.content import Figure, Finding, Row, Section, Table
from gaitray.report.figures import legend, series_style, wrapped
from gaitray.report.sections.overview import WARNINGS
from gaitray.report.wording import counted, listed, plain

_MOST_PANELS, _PANELS_A_ROW = 12, 3


def section(study: Analysis) -> Section:
    made = Section("Training")
    if curves := {c: s for c, s in study.loss_curves.items() if not c.task or study.leads(c)}:
        made.blocks.append(_curves(curves))
    if not study.results.models.empty:
        made.blocks.append(_costs(study.results.models.fillna({"task": "", "backbone": ""})))
    if improving := [found for found in study.convergence if found.verdict == IMPROVING]:
        every = grouped(study.convergence, lambda found: _name(found.cell))
        names = [
            f"{name} ({len(own)} of {counted(len(every[name]), 'model')})"
            for name, own in grouped(improving, lambda found: _name(found.cell)).items()
        ]
        text = f"The training loss was still improving at the last step for {listed(names)}. "
        text += "More epochs or steps may change these results."
        made.findings.append(Finding(WARNINGS, text, True, improving))
    return made


def _name(model: Cell) -> str:
    return model.backbone or f"the {model.method} restorer"


def _curves(curves: dict[Cell, pd.Series]) -> Figure:
    def series(model: Cell) -> str:
        return model.task or f"{model.mode} restorers"

    every = list(grouped(curves, _name).items())
    panels = every[:_MOST_PANELS]
    names = distinct(series(model) for _, models in panels for model in models)
    columns = min(len(panels), _PANELS_A_ROW)
    rows = -(-len(panels) // columns)

    def draw(canvas: Any) -> None:
        for number, (name, models) in enumerate(panels):
            axes = canvas.add_subplot(rows, columns, number + 1, xlabel="step", ylabel="loss")
            axes.set_title(wrapped(name, 36))
            for model in models:
                colour = series_style(names.index(series(model)))["color"]
                axes.plot(curves[model], color=colour, linewidth=1)
            axes.locator_params(nbins=4)
        legend(canvas, names, marker="")

    note = "A line for each trained model: its loss on training images, averaged over the splits."
    note += f" The first {len(panels)} of {len(every)} networks." * (len(every) > len(panels))
    return Figure("Training curves", (max(2.8 * columns, 4), 2 * rows + 0.7), draw, note)


def _costs(models: pd.DataFrame) -> Table:
    names = models["backbone"].where(models["task"] != "", models["mode"] + " " + models["method"])
    totals = models.groupby([names, models["task"].replace("", "restoring")], sort=False)
    rows: list[Row] = [
        [*key, plain(len(own)), plain(fits), plain(seconds / fits, 2), plain(seconds, 1)]
        for key, own in totals
        for fits, seconds in [own[["splits", "fit_seconds"]].sum()]
    ]
    header = ["model", "task", "trained models", "fits", "seconds a fit", "seconds in all"]
    note = "The time spent fitting, summed over workers, on the hardware under Provenance."
    return Table("Cost of training", header, rows, note, folded=len(rows) > 24)
