"""How the report names things and writes numbers."""

from collections.abc import Sequence
from typing import NamedTuple

from gaitray.analysis import HOLDS, Analysis, Scope, Verdict
from gaitray.analysis.grid import Grid
from gaitray.analysis.study import MOST_LEADERS
from gaitray.analysis.wording import GENERATED, SCOPE_NAMES, said
from gaitray.cell import Cell
from gaitray.occlusion import KINDS
from gaitray.report.units import MISSING, POINTS, Bounds, Number, Unit
from gaitray.results.record import Record


class Judgement(NamedTuple):
    """A table's entry that states a verdict, with the rows of the output tables behind it."""

    verdict: str
    sources: Sequence[Verdict]
    lead: str = ""  # the answer in brief, which comes first
    detail: str = ""

    @property
    def text(self) -> str:
        return "; ".join(filter(None, [self.lead, self.detail, self.verdict]))

    @property
    def significant(self) -> bool:
        return any(found.holds for found in self.sources)


def caveat(record: Record) -> str:
    """Returns what every reader of a result must be told."""
    return " ".join(filter(None, [GENERATED if record.generated else "", record.note]))


def size(record: Record) -> str:
    counts = {"sample": record.samples, "subject": record.subjects, "cell": len(record.cells)}
    return ", ".join(counted(count, noun) for noun, count in counts.items())


def only_leaders(study: Analysis) -> str:
    """Says that a view leaves backbones out, if it does."""
    count = len(study.record.backbones)
    text = f" Of {count} backbones, these score best on clean images; the CSV files have them all."
    return text * (count > MOST_LEADERS)


def judged(found: Verdict) -> Judgement:
    reason = found.reason
    for holds in HOLDS.values():  # a contradicted claim's reason ends in another verdict
        reason = reason.replace(holds, f"is {said(holds)}")
    return Judgement(": ".join(filter(None, [said(found.verdict), reason])), [found])


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def heading(study: Grid, cell: Cell) -> str:
    """Names the task, with whatever else sets a table's cells apart."""
    return ", ".join([study.topic(cell), *circumstances(cell)])


def circumstances(cell: Cell) -> list[str]:
    probes = [f"{cell.subset} probes"] if cell.subset != "all" else []
    return probes + ([f"{cell.train_on} training"] if cell.train_on != "clean" else [])


def aside(cell: Cell, *details: str) -> str:
    """Writes its circumstances and these details in brackets, or nothing."""
    inside = "; ".join([*circumstances(cell), *details])
    return f" ({inside})" if inside else ""


def restorer(cell: Cell) -> str:
    return "none" if cell.mode == "none" else f"{cell.mode} {cell.method}"


class OcclusionWords(NamedTuple):
    """Each completes a sentence about one occlusion."""

    hidden: str  # "with ..."
    restored: str  # "with ... by the restorer"
    unrestored: str  # "higher than ..."


def occlusion_words(record: Record, name: str) -> OcclusionWords:
    """Words an occlusion. One in time is named after its cause, and not after what it hides."""
    kind = KINDS.get(record.regions[name].kind) if name in record.regions else None
    if kind and kind.reads_frames:
        named = f"the {name} occlusion"
        return OcclusionWords(named, f"{named} repaired", "without repair")
    return OcclusionWords(f"{name} hidden", f"{name} filled in", "with it hidden")


def describe(study: Grid, cell: Cell) -> str:
    hidden = occlusion_words(study.record, cell.occlusion).hidden
    treatment = "clean" if cell.occlusion == "clean" else hidden
    restored = [] if cell.mode == "none" else [f"restored by the {restorer(cell)}"]
    return ", ".join([heading(study, cell), cell.backbone, treatment, *restored])


def level(alpha: float, scope: Scope | None = None) -> str:
    return f"{100 * (1 - alpha):g}% interval" + (f" for {SCOPE_NAMES[scope]}" if scope else "")


def listed(names: Sequence[str], most: int = 6) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def gap_span(bounds: Bounds, alpha: float, scope: Scope | None, unit: Unit) -> str:
    if unit.possible(bounds) == (-unit.most, unit.most):
        return f"the {level(alpha, scope)} rules nothing out"
    return f"{level(alpha, scope)}: {unit.span(bounds)}"


percent = POINTS.entry


def difference(found: Verdict, unit: Unit = POINTS) -> tuple[Number, str]:
    """Writes an estimate with its interval, and the interval's scope."""
    scope = SCOPE_NAMES[found.scope] if found.scope else ""
    return unit.difference(found.estimate, found.bounds), scope


def p_value(p: float | None) -> Number:
    if p is None:
        return Number("")
    return Number("<0.001" if p < 0.001 else f"{p:.3f}", p)


def plain(value: float | None, digits: int = 0) -> Number:
    return Number(MISSING) if value is None else Number(f"{value:.{digits}f}", value)
