"""Which part of the body matters most."""

from typing import NamedTuple

from gaitray import stats
from gaitray.cell import Cell
from gaitray.report import wording
from gaitray.report.body_map import body_map
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.grid import Grid, grouped
from gaitray.report.outcomes import Outcome
from gaitray.report.questions import OCCLUDED, SLID
from gaitray.report.sections.curves import size_series
from gaitray.report.wording import aside, heading, listed, topic
from gaitray.results.record import Region
from gaitray.stats.comparison import HOLDS, NOT_SHOWN, NOT_TESTED, SCOPES, Scope
from gaitray.stats.questions import Worst

_ALL = "all"
_MOST_HEADLINES = 2


class Ranking(NamedTuple):
    cells: dict[str, Cell]  # by occlusion
    worst: dict[Scope, Worst]
    tested: bool

    @property
    def named(self) -> str | None:
        return self.worst["procedure"].named or self.worst["cohort"].named

    @property
    def verdict(self) -> str:
        unnamed = NOT_SHOWN if self.tested else NOT_TESTED
        return next((HOLDS[scope] for scope in SCOPES if self.worst[scope].named), unnamed)


def ranking(grid: Grid, cells: list[Cell]) -> Ranking:
    """Of two or more cells that differ in their occlusion."""
    arms = {c.occlusion: None if grid.incomplete([c]) else grid.arms[c] for c in cells}
    tested = sum(1 for arm in arms.values() if arm and not arm.refusal) > 1
    return Ranking({c.occlusion: c for c in cells}, stats.worst(arms, grid.record.alpha), tested)


def section(grid: Grid, outcomes: list[Outcome]) -> Section:
    made = Section("Regions")
    featured = set(grid.featured)
    losses = {
        outcome.planned.a: outcome
        for outcome in outcomes
        if outcome.planned.question in (OCCLUDED, SLID) and outcome.planned.a in featured
    }
    # A model that has trained on an occlusion no longer shows what the region meant to it.
    cells = [cell for cell in losses if cell.train_on == "clean"] or list(losses)
    on_curves = {name for names in size_series(grid.record.regions).values() for name in names}
    for title, group in grouped(cells, heading).items():
        drawn = [losses[c] for c in group if c.occlusion not in on_curves]
        if drawn := [outcome for outcome in drawn if grid.finished(outcome.planned.terms)]:
            made.blocks.append(body_map(grid.record, f"Body map: {title}", drawn))
        rankings = _rankings(grid, [cell for cell in group if not grid.is_sliding(cell)])
        if any(found.tested for found in rankings.values()):
            made.blocks.append(_table(title, rankings))
            name = topic(group[0])
            for text in _sentences(rankings, losses):
                earlier = sum(finding.topic == name for finding in made.findings)
                made.findings.append(Finding(name, text, headline=earlier < _MOST_HEADLINES))
    if made.blocks:
        made.blocks.append(_sizes(grid.record.regions))
    return made


def _sizes(regions: dict[str, Region]) -> Table:
    return Table(
        "What each occlusion hides",
        ["occlusion", "family", "silhouette hidden, %"],
        [[name, region.family, wording.percent(region.hidden)] for name, region in regions.items()],
        "Regions are compared as they are, so one may matter more merely by being larger.",
        folded=True,
    )


def _rankings(grid: Grid, cells: list[Cell]) -> dict[tuple[str, str], Ranking]:
    """By backbone and family: among all regions, then within each family if there are several."""
    rankings = {}
    for backbone, own in grouped(cells, lambda cell: cell.backbone).items():
        families = grouped(own, lambda cell: grid.record.regions[cell.occlusion].family)
        for family, members in [(_ALL, own), *(families.items() if len(families) > 1 else [])]:
            if len(members) > 1:
                rankings[backbone, family] = ranking(grid, members)
    return rankings


def _table(title: str, rankings: dict[tuple[str, str], Ranking]) -> Table:
    def candidates(found: Ranking, scope: Scope) -> str:
        names = found.worst[scope].candidates
        return f"any of the {len(names)}" if len(names) == len(found.cells) else ", ".join(names)

    rows: list[Row] = [
        [*key, *(candidates(found, scope) for scope in SCOPES), found.named or "", found.verdict]
        for key, found in rankings.items()
    ]
    return Table(
        f"The region that matters most: {title}",
        ["backbone", "regions", "candidates, new cohorts", "this cohort", "named", "verdict"],
        rows,
        "A region stays a candidate unless hiding another is shown to cost more. One is named "
        "only if it is shown to cost more than every other.",
    )


def _sentences(rankings: dict[tuple[str, str], Ranking], losses: dict[Cell, Outcome]) -> list[str]:
    """One for each region that is named, or else one that says what can be told."""
    overall = {backbone for (backbone, family), r in rankings.items() if family == _ALL and r.named}
    named = [
        (backbone, family, found.named, found)
        for (backbone, family), found in rankings.items()
        if found.named and (family == _ALL or backbone not in overall)
    ]
    sentences = []
    for (family, name, verdict), alike in grouped(named, lambda n: (*n[1:3], n[3].verdict)).items():
        cell = alike[0][3].cells[name]
        scope: Scope = "procedure" if verdict == HOLDS["procedure"] else "cohort"
        sentences.append(
            f"Of the {_among(family, alike[0][3])}, {name} matters most to "
            f"{listed([backbone for backbone, *_ in alike])}{aside(cell)}: {verdict}. "
            + _loss(cell, losses[cell].scope(scope))
        )
    if sentences:
        return sentences
    (backbone, family), found = min(
        (item for item in rankings.items() if item[1].tested),
        key=lambda item: len(item[1].worst["cohort"].candidates) / len(item[1].cells),
    )
    candidates = found.worst["cohort"].candidates
    text = f"No single region is shown to matter most{aside(found.cells[candidates[0]])}."
    if len(candidates) < len(found.cells):
        text += (
            f" Of the {_among(family, found)}, the candidates for {backbone} trained on this "
            f"cohort are {listed(candidates)}."
        )
    return [text]


def _among(family: str, found: Ranking) -> str:
    return f"{len(found.cells)} {'' if family == _ALL else family + ' '}regions"


def _loss(cell: Cell, interval: stats.Interval | None) -> str:
    if interval is None:
        return ""
    gap, span = wording.gap(interval.estimate), wording.gap_span(interval)
    return f"With it hidden, {cell.backbone} scores {gap} on clean images ({span})."
