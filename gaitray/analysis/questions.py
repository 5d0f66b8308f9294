"""The comparisons that a grid calls for. They follow from its cells, never from its results."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from gaitray.analysis.grid import Grid, Terms, clean, distinct, unrestored
from gaitray.cell import Cell
from gaitray.results.record import Method, Region

OCCLUDED = "occluded against clean"
SLID = "sliding patch against clean"
LARGER = "larger against smaller occlusion"
RESTORED = "restored against occluded"
RECOVERED = "restored within the margin of clean"
SPECIFIC = "specific against general"
RETRAINING = "restoring against training on occluded images"
METHODS = "restorer against restorer"
BACKBONES = "backbone against backbone"
BACKBONES_TREATED = "backbone against backbone, occluded or restored"
TREND = "difference between the backbones' trends"
TUNED = "tuned against default"
FUSION = "fusion against body"


class Planned(NamedTuple):
    question: str
    a: Cell
    b: Cell

    def family(self, grid: Grid) -> str:
        """Names what Holm's correction spans: one question, task and backbone."""
        spans_backbones = self.question in (BACKBONES, FUSION)
        backbone = "all backbones" if spans_backbones else self.a.backbone
        return f"{self.question}: {grid.topic(self.a)}, {backbone}"

    @property
    def terms(self) -> Terms:
        difference = [(self.a, 1), (self.b, -1)]
        if self.question != TREND:
            return difference
        before = clean if self.a.mode == "none" else unrestored
        return difference + [(before(cell), -sign) for cell, sign in difference]


def planned(grid: Grid) -> list[Planned]:
    record = grid.record
    smaller = _next_smaller(record.regions)
    backbones = _without_controls([cell.backbone for cell in grid.cells], record.backbones)
    methods = _without_controls(
        [c.method for c in grid.cells if c.mode != "none"], record.restorers
    )
    found = []
    for cell in grid.cells:
        if grid.is_sliding(cell):
            others = [(SLID, clean(cell))] if cell.mode == "none" else []
        elif grid.is_repeat(cell):
            continue
        else:
            others = [
                *_treatment_questions(cell, smaller, methods, record.restorers),
                *_backbone_questions(cell, backbones, record.backbones),
            ]
        found += [Planned(question, cell, other) for question, other in others]
    return [one for one in found if all(cell in grid.cells for cell, _ in one.terms)]


def body_part(backbone: Method) -> str | None:
    """Says which row of the identification paper's tables this backbone is, if any."""
    regions = sorted(backbone.settings.get("regions", []))
    if backbone.kind != "densenet-fusion" or len(regions) not in (1, 3):
        return None
    return "fusion" if len(regions) == 3 else regions[0]


def _treatment_questions(
    cell: Cell, smaller: dict[str, list[str]], methods: list[str], restorers: dict[str, Method]
) -> Iterator[tuple[str, Cell]]:
    if cell.occlusion == "clean":
        return
    if cell.mode == "none":
        yield OCCLUDED, clean(cell)
        yield from ((LARGER, cell._replace(occlusion=name)) for name in smaller[cell.occlusion])
        return
    yield RESTORED, unrestored(cell)
    yield RECOVERED, clean(cell)
    yield TUNED, cell._replace(method=restorers[cell.method].control)
    if cell.mode == "specific":
        yield SPECIFIC, cell._replace(mode="general")
    for control in ("matched", "mixed"):
        if cell.train_on in ("clean", control):
            yield RETRAINING, unrestored(cell)._replace(train_on=control)
    yield from ((METHODS, cell._replace(method=name)) for name in _before(cell.method, methods))


def _backbone_questions(
    cell: Cell, names: list[str], backbones: dict[str, Method]
) -> Iterator[tuple[str, Cell]]:
    earlier = [cell._replace(backbone=name) for name in _before(cell.backbone, names)]
    if cell.occlusion != "clean":
        # Only against the first backbone, or the count would grow with the square of theirs.
        for first in earlier[:1]:
            yield from ((BACKBONES_TREATED, first), (TREND, first))
        return
    yield from ((BACKBONES, other) for other in earlier)
    yield TUNED, cell._replace(backbone=backbones[cell.backbone].control)
    if body_part(backbones[cell.backbone]) == "fusion":
        bodies = (name for name in names if body_part(backbones[name]) == "body")
        yield from ((FUSION, cell._replace(backbone=name)) for name in bodies)


def _before(name: str, names: list[str]) -> list[str]:
    return names[: names.index(name)] if name in names else []


def _without_controls(names: list[str], models: dict[str, Method]) -> list[str]:
    controls = {model.control for model in models.values()}
    return [name for name in distinct(names) if name not in controls]


def _next_smaller(regions: dict[str, Region]) -> dict[str, list[str]]:
    """Finds, for each region, the largest ones of its kind and family that lie wholly inside it."""
    pixels = {name: set(region.pixels) for name, region in regions.items()}
    inside: dict[str, list[str]] = {name: [] for name in regions}
    for (name, region), (other, part) in permutations(regions.items(), 2):
        alike = (region.kind, region.family) == (part.kind, part.family)
        if alike and pixels[other] and pixels[other] < pixels[name]:
            inside[name].append(other)
    return {
        name: [part for part in parts if not any(part in inside[other] for other in parts)]
        for name, parts in inside.items()
    }
