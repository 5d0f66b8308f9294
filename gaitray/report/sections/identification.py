"""Rank-1 and rank-5 by view, and match curves."""

from statistics import fmean
from typing import Any

from natsort import natsorted

from gaitray.analysis import Analysis
from gaitray.analysis.grid import distinct, grouped, is_random
from gaitray.analysis.questions import FUSION
from gaitray.cell import Cell
from gaitray.report.content import Figure, Row, Section, Table
from gaitray.report.figures import legend, series_style, wrapped
from gaitray.report.sections.effects import comparison_tables
from gaitray.report.wording import heading, only_leaders, percent

_RANKS_DRAWN = 20


def section(study: Analysis) -> Section:
    made = Section("Identification")
    cells = [cell for cell in study.cells if study.task(cell).ranks and not study.is_repeat(cell)]
    cells = [cell for cell in cells if cell.occlusion == "clean"]
    for name, group in grouped(
        cells, lambda cell: heading(study, cell._replace(subset="all"))
    ).items():
        made.blocks += [_by_view(study, name, group, rank) for rank in study.task(group[0]).ranks]
        if finished := [c for c in group if c in study.baselines and study.leads(c)]:
            made.blocks.append(_match_curves(study, name, finished))
    record = study.record
    if (
        record.repeats * record.seeds == 1
        and cells
        and any(is_random(record, c) for c in study.cells)
    ):
        made.blocks.append("With one fit, the tests leave out how a model varies with its seed.")
    made.blocks += comparison_tables(study, FUSION)
    return made


def _by_view(study: Analysis, name: str, cells: list[Cell], rank: int) -> Table:
    views = natsorted({study.states[p].subset.view for cell in cells for p in study.cells[cell]})
    rows: list[Row] = []
    for probe, group in grouped(cells, lambda cell: cell.subset).items():
        for cell in group:
            found = study.rank_by_view(cell, rank)
            mean = None if study.incomplete([cell]) else fmean(found.values())
            gallery = study.states[study.cells[cell][0]].gallery
            numbers = map(percent, [*map(found.get, views), mean])
            rows.append([cell.backbone, gallery, probe, *numbers])
    return Table(
        f"Rank-{rank} accuracy by view (%): {name}",
        ["backbone", "gallery", "probe", *views, "mean"],
        rows,
        "On clean probes, by the probe's view; subjects count equally. The mean is over the views "
        "that the data have.",
        folded=rank > 1,
    )


def _match_curves(study: Analysis, name: str, cells: list[Cell]) -> Figure:
    panels = grouped(cells, lambda cell: cell.subset)
    backbones = distinct(cell.backbone for cell in cells)
    enrolled = max(len(study.arms[cell].design.subjects) for cell in cells)
    ranks = range(1, min(enrolled, _RANKS_DRAWN) + 1)

    def draw(canvas: Any) -> None:
        every = canvas.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (probe, group) in zip(every, panels.items(), strict=True):
            axes.set(title=wrapped(f"{probe} probes"), xlabel="rank")
            axes.locator_params("x", integer=True, nbins=5)
            for cell in group:
                curve = [100 * fmean(study.rank_by_view(cell, rank).values()) for rank in ranks]
                axes.plot(
                    ranks, curve, markersize=2.5, **series_style(backbones.index(cell.backbone))
                )
        every[0].set_ylabel("identified, %")
        legend(canvas, backbones)

    note = "The share of probes whose subject is among the first matches, averaged over views."
    return Figure(
        f"Match curves: {name}", (max(2.6 * len(panels), 4.5), 3), draw, note + only_leaders(study)
    )
