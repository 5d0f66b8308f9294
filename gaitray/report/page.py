"""report.html: one page that needs no other file and runs no script."""

from pathlib import Path

from gaitray.analysis import Analysis
from gaitray.analysis.grid import grouped
from gaitray.report import layout, wording
from gaitray.report.content import Figure, Finding, Section, Table, Verbatim
from gaitray.report.figures import Picture
from gaitray.report.sections.overview import WARNINGS

_MOST_ROWS = 600  # of a table on the page; its files have them all


def page(
    study: Analysis,
    opening: Section,
    findings: dict[str, list[Finding]],
    sections: list[Section],
    names: dict[Table | Figure, str],
    pictures: dict[Figure, Picture],
) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for kind in (Table, Figure, Verbatim):
        environment.tests[kind.__name__] = lambda block, kind=kind: isinstance(block, kind)
    rows = {found: f"verdicts.csv:{n}" for n, found in enumerate(study.verdicts)}
    rows |= {test: f"comparisons.csv:{n}" for n, test in enumerate(study.tests)}
    environment.filters["rows"] = lambda sources: " ".join(rows[found] for found in sources)
    return environment.get_template("page.html").render(
        record=study.record,
        size=wording.size(study.record),
        caveat=wording.caveat(study.record),
        opening=opening,
        warnings=findings.get(WARNINGS, []),
        findings={topic: found for topic, found in findings.items() if topic != WARNINGS},
        sections=sections,
        names=names,
        pictures=pictures,
        has_verdicts=bool(study.verdicts),
        parts=layout.parts,
        shared_notes=_shared_notes,
        most_rows=_MOST_ROWS,
    )


def _shared_notes(section: Section) -> dict[str, Table | Figure]:
    """Finds the notes that several blocks have, each to be stated once before the first."""
    noted = [block for block in section.blocks if isinstance(block, Table | Figure) and block.note]
    return {note: own[0] for note, own in grouped(noted, lambda b: b.note).items() if own[1:]}
