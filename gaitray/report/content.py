"""What a section of the report is made of, before it becomes HTML, CSV, LaTeX or a picture."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from gaitray.analysis import Verdict
from gaitray.report.units import Number
from gaitray.report.wording import Judgement

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

Row = Sequence[str | Number | Judgement]


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    folded: bool = False  # detail, which the page shows on a click

    @property
    def numeric(self) -> list[bool]:
        return [any(isinstance(entry, Number) for entry in column) for column in self._columns]

    @property
    def text(self) -> list[list[str]]:
        return [[e if isinstance(e, str) else e.text for e in row] for row in self.rows]

    def frame(self, note: str) -> pd.DataFrame:
        """Gives numbers as numbers, an interval as two more columns, and the note as the last."""
        columns = []
        for name, entries in zip(self.header, self._columns, strict=True):
            values = [getattr(e, "value", getattr(e, "text", e)) for e in entries]
            columns.append(pd.Series(values, name=name))
            bounds = [getattr(entry, "bounds", None) for entry in entries]
            if any(bounds):
                for end, suffix in enumerate(("low", "high")):
                    values = [pair and pair[end] for pair in bounds]
                    columns.append(pd.Series(values, name=f"{name} {suffix}"))
        return pd.concat([*columns, pd.Series([note] * len(self.rows), name="note")], axis=1)

    @property
    def _columns(self) -> list[Row]:
        return list(zip(*self.rows, strict=True))


@dataclass(frozen=True, eq=False)
class Figure:
    title: str
    inches: tuple[float, float]
    draw: Callable[[Canvas], None]
    note: str = ""


@dataclass(frozen=True)
class Verbatim:
    title: str
    text: str


Block = str | Table | Figure | Verbatim


class Finding(NamedTuple):
    topic: str
    text: str
    headline: bool = False  # also in the summary that ends a run
    sources: Sequence[Verdict] = ()  # the verdicts that it states


@dataclass
class Section:
    """Left out of the page if it has no blocks."""

    title: str
    blocks: list[Block] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
