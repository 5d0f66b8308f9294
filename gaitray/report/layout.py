"""Fits tables to the width of an A4 page, by wrapping their text or else by splitting them."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from gaitray.report.content import Table

PAGE_EMS = 55  # 155 mm, in 8-point type
_GAP = 1.0  # between columns
_LONGEST_WORD = 9.0  # a longer one may be broken
_WIDTHS = dict.fromkeys(" .,:;'il[]|", 0.33) | dict.fromkeys("()fjrst", 0.44)
_WIDTHS |= dict.fromkeys("mw%+-<>=&#@_", 0.89) | dict.fromkeys("MW", 1.09)


class Column(NamedTuple):
    least: float  # with its text wrapped
    natural: float  # with only its header wrapped


@lru_cache(maxsize=4096)
def ems(text: str) -> float:
    """Estimates the width of text in LaTeX's default font, a little generously."""
    return sum(_WIDTHS.get(c, 0.84 if c.isupper() else 0.57 if c <= "ž" else 4) for c in text)


def parts(table: Table) -> list[Table]:
    """Splits a table whose columns cannot fit. Each part repeats the columns that name a row."""
    widths = [column.least + _GAP for column in _columns(table)]
    names = next((i for i, numeric in enumerate(table.numeric) if numeric), 1)
    room = PAGE_EMS - sum(widths[:names])
    # Numbers stay beside the text that follows them, such as their verdicts.
    if sum(widths) <= PAGE_EMS or room < max(widths) or not all(table.numeric[names:]):
        return [table]
    groups: list[list[int]] = [[]]
    for number in range(names, len(widths)):
        if sum(widths[i] for i in [*groups[-1], number]) > room:
            groups.append([])
        groups[-1].append(number)
    return [
        replace(
            table,
            header=[table.header[i] for i in kept],
            rows=[[row[i] for i in kept] for row in table.rows],
        )
        for kept in ([*range(names), *group] for group in groups)
    ]


def widths(table: Table) -> list[float]:
    """Shares the page's width among columns. Text wraps before numbers do, the widest first."""
    columns, room = _columns(table), PAGE_EMS - _GAP * len(table.header)
    whole = [
        c._replace(least=c.natural) if n else c for c, n in zip(columns, table.numeric, strict=True)
    ]
    if sum(column.least for column in whole) <= room:
        columns = whole
    for most in range(2 * PAGE_EMS, 0, -1):
        found = [max(column.least, min(column.natural, most / 2)) for column in columns]
        if sum(found) <= room:
            return found
    text = sum(width for width, numeric in zip(found, table.numeric, strict=True) if not numeric)
    share = max(1 - (sum(found) - room) / text, 0.25) if text else 1
    return [w if numeric else w * share for w, numeric in zip(found, table.numeric, strict=True)]


def _columns(table: Table) -> list[Column]:
    found = []
    for name, numeric, *entries in zip(table.header, table.numeric, *table.text, strict=True):
        texts = set(entries)
        # A number may part from its interval, and text at any space.
        pieces = {p for text in texts for p in (text.split(" ", 1) if numeric else text.split())}
        words = [ems(piece) if numeric else min(ems(piece), _LONGEST_WORD) for piece in pieces]
        least = max([1, *words, *(min(ems(word), _LONGEST_WORD) for word in name.split())])
        found.append(Column(least, max([least, *map(ems, texts)])))
    return found
