"""Which part of the body matters most."""

from collections.abc import Iterator

from gaitray.analysis import NOT_TESTED, Analysis
from gaitray.analysis.grid import grouped
from gaitray.analysis.regions import Ranking
from gaitray.analysis.wording import said
from gaitray.report import wording
from gaitray.report.body_map import body_map
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.sections.curves import size_series
from gaitray.report.units import unit_of
from gaitray.report.wording import aside, heading, judged, listed

_MOST_HEADLINES = 2


def section(study: Analysis) -> Section:
    made, regions = Section("Regions"), study.record.regions
    on_curves = {name for names in size_series(regions).values() for name in names}
    ranked = grouped(study.rankings, lambda found: heading(study, found.cell))
    for title, tests in grouped(study.losses, lambda test: heading(study, test.cell)).items():
        drawn = [test for test in tests if test.finished and study.leads(test.cell)]
        if drawn := [test for test in drawn if test.cell.occlusion not in on_curves]:
            made.blocks.append(body_map(study, f"Body map: {title}", drawn))
        if any(found.verdict != NOT_TESTED for found in ranked.get(title, [])):
            made.blocks.append(_table(title, ranked[title]))
            name = study.topic(tests[0].cell)
            for text, sources in _sentences(study, ranked[title]):
                earlier = sum(finding.topic == name for finding in made.findings)
                made.findings.append(Finding(name, text, earlier < _MOST_HEADLINES, sources))
    if made.blocks:
        header = ["occlusion", "family", "silhouette hidden, %"]
        rows: list[Row] = [[n, r.family, wording.percent(r.hidden)] for n, r in regions.items()]
        note = "Regions are compared as they are, so one may matter more merely by being larger."
        made.blocks.append(Table("What each occlusion hides", header, rows, note, folded=True))
    return made


def _table(title: str, rankings: list[Ranking]) -> Table:
    def candidates(found: Ranking) -> list[str]:
        sets = found.candidates.values()
        return [f"any of the {len(s)}" if len(s) == found.size else ", ".join(s) for s in sets]

    rows: list[Row] = [
        [r.cell.backbone, r.family or "all", *candidates(r), r.cell.occlusion, judged(r)]
        for r in rankings
    ]
    return Table(
        f"The region that matters most: {title}",
        ["backbone", "regions", "candidates, new cohorts", "this cohort", "named", "verdict"],
        rows,
        "A region may be the one that matters most (a candidate) unless hiding another costs "
        "significantly more. One is named only if it costs significantly more than every other.",
        folded=len(rows) > 24,
    )


def _sentences(study: Analysis, rankings: list[Ranking]) -> Iterator[tuple[str, list[Ranking]]]:
    """Yields one for each region that is named, or else one that says what can be told."""
    overall = {r.cell.backbone for r in rankings if r.holds and not r.family}
    named = [r for r in rankings if r.holds and not (r.family and r.cell.backbone in overall)]
    losses = {test.cell: test for test in study.losses}
    for alike in grouped(named, lambda r: (r.family, r.cell.occlusion, r.verdict)).values():
        first, cell = alike[0], alike[0].cell
        text = f"Of the {first.detail}, {cell.occlusion} matters most to "
        text += f"{listed([r.cell.backbone for r in alike])}{aside(cell)}: {said(first.verdict)}."
        if first.holds and (loss := losses[cell].interval(first.holds)):
            unit = unit_of(study, cell)
            span = wording.gap_span((loss.low, loss.high), loss.alpha, first.holds, unit)
            hidden = wording.occlusion_words(study.record, cell.occlusion).hidden
            text += f" With {hidden}, {cell.backbone} {unit.gap(loss.estimate)} on "
            text += f"clean images ({span})."
        yield text, alike
    if not named:
        tested = [found for found in rankings if found.verdict != NOT_TESTED]
        found = min(tested, key=lambda r: len(r.candidates["cohort"]) / r.size)
        text = f"No single region matters significantly more than the rest{aside(found.cell)}."
        if len(names := found.candidates["cohort"]) < found.size:
            text += f" Of the {found.detail}, the ones that may matter most to "
            text += f"{found.cell.backbone} trained on this cohort are {listed(names)}."
        yield text, tested
