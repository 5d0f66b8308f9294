"""For a number: the cumulative score, and the error in each band of the true value."""

from typing import Any

from gaitray.analysis import Analysis
from gaitray.analysis.grid import grouped
from gaitray.analysis.numbers import Breakdown, breakdown
from gaitray.report.content import Block, Figure, Row, Section, Table
from gaitray.report.figures import legend, series_style
from gaitray.report.units import Unit, unit_of
from gaitray.report.wording import heading, only_leaders, percent, plain

_GUESS: dict[str, Any] = {"color": "0.55", "linestyle": "--"}
_LISTED = [5, 25, 50]  # hundredths of the curve's reach: for ages 1, 5 and 10 years


def section(study: Analysis) -> Section:
    made = Section("Numbers")
    cells = filter(study.leads, study.baselines)
    for name, own in grouped(cells, lambda cell: heading(study, cell)).items():
        if found := breakdown(study, own):
            made.blocks += _blocks(name, found, unit_of(study, own[0]), only_leaders(study))
    return made


def _blocks(name: str, found: Breakdown, unit: Unit, leaders: str) -> list[Block]:
    names, listed = list(found.bands), found.cumulative.iloc[_LISTED]
    limits = [f"within {limit:g} {unit.name}".rstrip() for limit in listed.index]
    limits = [text.replace(" 1 years", " 1 year") for text in limits]
    shares: list[Row] = [[str(model), *map(percent, own)] for model, own in listed.items()]
    bands: list[Row] = [
        [f"{low:g} to under {high:g}", plain(subjects), *map(unit.entry, errors)]
        for (low, high, subjects), *errors in found.bands.itertuples(name=None)
    ]
    note = f"On clean images, with subjects counted equally. Nothing here is tested.{leaders}"
    title = f"Error by band{f' ({unit.symbol})' * bool(unit.symbol)}: {name}"
    return [
        _figure(name, found, unit, note),
        Table(f"Cumulative score (%): {name}", ["backbone", *limits], shares, note),
        Table(title, ["true value", "subjects", *names], bands, note),
    ]


def _figure(name: str, found: Breakdown, unit: Unit, note: str) -> Figure:
    names = list(found.bands)
    middles = [(low + high) / 2 for low, high, _ in found.bands.index]

    def draw(canvas: Any) -> None:
        left, right = canvas.subplots(1, 2)
        left.set(xlabel=unit.label("error of at most"), ylabel="predictions, %", ylim=(0, 100))
        right.set(xlabel=unit.label("true value"), ylabel=unit.label("mean absolute error"))
        for number in range(len(names)):  # backbones keep the colours of the other figures
            style = series_style(number - 1) if number else _GUESS
            left.plot(100 * found.cumulative.iloc[:, number], markersize=3, markevery=10, **style)
            right.plot(middles, found.bands.iloc[:, number].to_numpy(), markersize=3, **style)
        right.set_ylim(bottom=0)
        right.legend(right.lines[:1], names[:1])
        legend(canvas, names[1:])

    return Figure(f"Cumulative score and error by band: {name}", (6.2, 3), draw, note)
