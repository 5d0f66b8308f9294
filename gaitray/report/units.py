"""How scores and their differences are written: accuracies in points, errors in their own unit."""

from typing import NamedTuple

from gaitray.analysis.grid import Grid
from gaitray.cell import Cell

Bounds = tuple[float, float]
MISSING = "missing"


class Number(NamedTuple):
    """A table's entry: `text` for readers, the rest for the CSV."""

    text: str
    value: float | None = None
    bounds: Bounds | None = None


class Unit(NamedTuple):
    """The defaults are those of an accuracy."""

    name: str = "points"  # of a difference; empty if it is not known
    symbol: str = "%"  # of a score
    factor: int = 100
    digits: int = 1
    most: float = 1.0  # the largest possible difference
    quantity: str = "accuracy"
    verb: str = "scores"
    ways: tuple[str, str, str] = ("lower", "higher", "the same as")

    def plain(self, value: float) -> str:
        return f"{self.factor * value:.{self.digits}f}"

    def score(self, value: float) -> str:
        return self.plain(value) + ("%" if self.symbol == "%" else f" {self.symbol}".rstrip())

    def amount(self, value: float) -> str:
        """Writes the size of a difference, with its unit."""
        return f"{self.extent(value).text} {self.name}".rstrip()

    def signed(self, difference: float) -> str:
        """Writes it with no unit, and no sign on what rounds to zero."""
        text = f"{self.factor * difference:+.{self.digits}f}"
        return text if float(text) else self.plain(0)

    def change(self, difference: float) -> str:
        return f"{self.signed(difference)} {self.name}".rstrip()

    def label(self, text: str) -> str:
        """Adds the unit of differences to a column's or an axis's name."""
        return ", ".join(filter(None, [text, self.name]))

    def gap(self, difference: float) -> str:
        """Completes "A ... B"."""
        if not float(self.signed(difference)):
            return f"{self.verb.split()[0]} {self.ways[2]}"
        return f"{self.verb} {self.amount(abs(difference))} {self.ways[difference > 0]} than"

    def span(self, bounds: Bounds) -> str:
        """Writes an interval in the words of `gap`, which has no signs."""
        low, high = self.possible(bounds)
        if low < 0 <= high:
            return f"{self.plain(-low)} {self.ways[0]} to {self.plain(high)} {self.ways[1]}"
        near, far = map(self.plain, sorted([abs(low), abs(high)]))
        return f"{near} to {far} {self.ways[int(low >= 0)]}"

    def possible(self, bounds: Bounds) -> Bounds:
        """Cuts an interval to the differences that two scores can have."""
        return max(bounds[0], -self.most), min(bounds[1], self.most)

    def entry(self, value: float | None, bounds: Bounds | None = None) -> Number:
        """Writes a score for a table."""
        if value is None:
            return Number(MISSING)
        if bounds is None:
            return Number(self.plain(value), self.factor * value)
        low, high = bounds
        text = f"{self.plain(value)} ({self.plain(low)} to {self.plain(high)})"
        return Number(text, self.factor * value, (self.factor * low, self.factor * high))

    def difference(self, value: float | None, bounds: Bounds | None = None) -> Number:
        """Writes a difference for a table."""
        if value is None:
            return Number(MISSING)
        if bounds is None:
            return Number(self.signed(value), self.factor * value)
        low, high = self.possible(bounds)
        text = f"{self.signed(value)} ({self.signed(low)} to {self.signed(high)})"
        return Number(text, self.factor * value, (self.factor * low, self.factor * high))

    def extent(self, amount: float | None) -> Number:
        """Writes a margin or a detectable difference for a table."""
        if amount and amount > self.most:
            return Number(f"over {self.factor * self.most:g}", self.factor * amount)
        return self.entry(amount)


POINTS = Unit()


def unit_of(study: Grid, cell: Cell) -> Unit:
    task = study.task(cell)
    if task.unit is None:
        return POINTS
    digits = task.digits(study.record.classes[cell.task])
    ways = ("less", "more", "as much as")
    return Unit(task.unit, task.unit, 1, digits, float("inf"), "error", "errs by", ways)
