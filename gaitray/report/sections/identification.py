"""Rank-1 and rank-5 by view, and match curves."""

from statistics import fmean
from typing import Any

from natsort import natsorted

from gaitray.cell import Cell
from gaitray.report.content import Figure, Row, Section, Table
from gaitray.report.figures import legend, series_style, wrapped
from gaitray.report.grid import Grid, distinct, grouped
from gaitray.report.outcomes import Outcome
from gaitray.report.questions import FUSION
from gaitray.report.scores import probe_and_view
from gaitray.report.sections.effects import comparison_table
from gaitray.report.wording import heading, percent, topic
from gaitray.results.record import IDENTITY

_RANKS_DRAWN = 20


def section(grid: Grid, outcomes: list[Outcome]) -> Section:
    made = Section("Identification")
    cells = [
        cell
        for cell in grid.cells
        if cell.task == IDENTITY and cell.occlusion == "clean" and not grid.is_repeat(cell)
    ]
    for name, group in grouped(cells, lambda cell: heading(cell._replace(subset="all"))).items():
        made.blocks += [_by_view(grid, name, group, rank) for rank in (1, 5)]
        if finished := [cell for cell in group if not grid.incomplete([cell])]:
            made.blocks.append(_match_curves(grid, name, finished))
    fusion = [outcome for outcome in outcomes if outcome.planned.question == FUSION]
    if cells and grid.record.repeats == 1:
        made.blocks.append("With one repeat, the tests leave out how a model varies with its seed.")
    made.blocks += map(comparison_table, grouped(fusion, lambda o: topic(o.planned.a)).values())
    return made


def rank_by_view(grid: Grid, cell: Cell, rank: int) -> dict[str, float]:
    """For the views of a probe set that are done."""
    return {
        probe_and_view(part)[1]: grid.scores[part].rank(rank)
        for part in grid.cells[cell]
        if part in grid.scores and grid.states[part].state == "done"
    }


def _by_view(grid: Grid, name: str, cells: list[Cell], rank: int) -> Table:
    views = natsorted({probe_and_view(part)[1] for cell in cells for part in grid.cells[cell]})
    rows: list[Row] = []
    for probe, group in grouped(cells, lambda cell: cell.subset).items():
        for cell in group:
            found = rank_by_view(grid, cell, rank)
            mean = None if grid.incomplete([cell]) else fmean(found.values())
            gallery = grid.states[grid.cells[cell][0]].gallery
            numbers = map(percent, [*map(found.get, views), mean])
            rows.append([gallery, probe, cell.backbone, *numbers])
    return Table(
        f"Rank-{rank} accuracy by view (%): {name}",
        ["gallery", "probe", "backbone", *views, "mean"],
        rows,
        "On clean probes, by the probe's view; subjects count equally. The mean is over the views "
        "that the data have.",
        folded=rank > 1,
    )


def _match_curves(grid: Grid, name: str, cells: list[Cell]) -> Figure:
    panels = grouped(cells, lambda cell: cell.subset)
    backbones = distinct(cell.backbone for cell in cells)
    enrolled = max(len(grid.arms[cell].design.subjects) for cell in cells)
    ranks = range(1, min(enrolled, _RANKS_DRAWN) + 1)

    def draw(canvas: Any) -> None:
        every = canvas.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (probe, group) in zip(every, panels.items(), strict=True):
            axes.set(title=wrapped(f"{probe} probes"), xlabel="rank")
            axes.locator_params("x", integer=True, nbins=5)
            for cell in group:
                curve = [100 * fmean(rank_by_view(grid, cell, rank).values()) for rank in ranks]
                axes.plot(
                    ranks, curve, markersize=2.5, **series_style(backbones.index(cell.backbone))
                )
        every[0].set_ylabel("identified, %")
        legend(canvas, backbones)

    note = "The share of probes whose subject is among the first matches, averaged over views."
    return Figure(f"Match curves: {name}", (max(2.6 * len(panels), 4.5), 3), draw, note)
