"""How the report names things and writes numbers."""

from collections.abc import Sequence
from typing import NamedTuple

from gaitray.cell import Cell
from gaitray.results.record import IDENTITY, LEAKY, Record
from gaitray.stats import Interval

GENERATED = "The data are generated, and say nothing about real people."
MISSING = "missing"


class Number(NamedTuple):
    """A table's entry: `text` for readers, the rest for the CSV."""

    text: str
    value: float | None = None
    bounds: tuple[float, float] | None = None


def caveat(record: Record) -> str:
    """What goes with every table, figure and summary."""
    return " ".join(filter(None, [GENERATED if record.generated else "", record.note]))


def topic(cell: Cell) -> str:
    """The task, with the protocol unless it is the usual one."""
    if cell.protocol == LEAKY:
        return f"{cell.task} (leaky: split by image)"
    return cell.task if cell.protocol == "subjects" else f"{cell.task} ({cell.protocol})"


def heading(cell: Cell) -> str:
    """The topic, with whatever else sets a table's cells apart."""
    return ", ".join([topic(cell), *circumstances(cell)])


def circumstances(cell: Cell) -> list[str]:
    probes = [f"{cell.subset} probes"] if cell.subset != "all" else []
    return probes + ([f"{cell.train_on} training"] if cell.train_on != "clean" else [])


def aside(cell: Cell, *details: str) -> str:
    """Its circumstances and these details in brackets, or nothing."""
    inside = "; ".join([*circumstances(cell), *details])
    return f" ({inside})" if inside else ""


def restorer(cell: Cell) -> str:
    return "none" if cell.mode == "none" else f"{cell.mode} {cell.method}"


def describe(cell: Cell) -> str:
    treatment = "clean" if cell.occlusion == "clean" else f"{cell.occlusion} hidden"
    restored = [] if cell.mode == "none" else [f"restored by the {restorer(cell)}"]
    return ", ".join([heading(cell), cell.backbone, treatment, *restored])


def metric_name(record: Record, cell: Cell) -> str:
    return "rank-1 accuracy" if cell.task == IDENTITY else record.metric.replace("_", " ")


def level(alpha: float) -> str:
    return f"{100 * (1 - alpha):g}% interval"


def listed(names: Sequence[str], most: int = 6) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def signed(difference: float) -> str:
    """In points, with no sign on what rounds to zero."""
    text = f"{100 * difference:+.1f}"
    return text if float(text) else "0.0"


def gap(difference: float) -> str:
    """Completes "A scores ... B"."""
    if signed(difference) == "0.0":
        return "the same as"
    return f"{abs(100 * difference):.1f} points {_direction(difference)} than"


def gap_span(interval: Interval) -> str:
    """The interval in the words of `gap`, which has no signs."""
    low, high = possible(interval)
    if (low, high) == (-1, 1):
        return f"the {level(interval.alpha)} rules nothing out"
    if low < 0 <= high:
        ends = f"{-100 * low:.1f} lower to {100 * high:.1f} higher"
    else:
        near, far = sorted([abs(100 * low), abs(100 * high)])
        ends = f"{near:.1f} to {far:.1f} {_direction(low)}"
    return f"{level(interval.alpha)} {ends}"


def _direction(difference: float) -> str:
    return "lower" if difference < 0 else "higher"


def possible(interval: Interval) -> tuple[float, float]:
    """With few repeats, an interval can reach past any difference that two accuracies can have."""
    return max(interval.low, -1.0), min(interval.high, 1.0)


def span(interval: Interval) -> str:
    low, high = possible(interval)
    return f"{level(interval.alpha)} {signed(low)} to {signed(high)}"


def percent(value: float | None, bounds: tuple[float, float] | None = None) -> Number:
    if value is None:
        return Number(MISSING)
    if bounds is None:
        return Number(f"{100 * value:.1f}", 100 * value)
    low, high = 100 * bounds[0], 100 * bounds[1]
    return Number(f"{100 * value:.1f} ({low:.1f} to {high:.1f})", 100 * value, (low, high))


def points(difference: float | None, interval: Interval | None = None) -> Number:
    if difference is None:
        return Number(MISSING)
    if interval is None:
        return Number(signed(difference), 100 * difference)
    low, high = possible(interval)
    text = f"{signed(difference)} ({signed(low)} to {signed(high)})"
    return Number(text, 100 * difference, (100 * low, 100 * high))


def extent(size: float | None) -> Number:
    """A margin or a detectable difference, in points."""
    return Number("over 100", 100 * size) if size and size > 1 else percent(size)


def p_value(p: float | None) -> Number:
    if p is None:
        return Number("")
    return Number("<0.001" if p < 0.001 else f"{p:.3f}", p)


def plain(value: float | None, digits: int = 0) -> Number:
    return Number(MISSING) if value is None else Number(f"{value:.{digits}f}", value)
