"""From a study's predictions to every file of its report."""

import base64
import re
import textwrap
from collections import Counter
from pathlib import Path

from gaitray.analysis import Analysis, analyse
from gaitray.analysis.grid import grouped
from gaitray.files import atomic, renew, write_csv, write_text
from gaitray.report import figures, latex
from gaitray.report.content import Block, Figure, Finding, Section, Table, Verbatim
from gaitray.report.sections import SECTIONS
from gaitray.report.wording import caveat, counted
from gaitray.results.folder import OPTIONAL
from gaitray.results.record import Record
from gaitray.results.tables import Results, write_optional

PAGE = "report.html"
_ALL_TABLES = "all"
_FILES = {Table: ("tables", ("csv", "tex")), Figure: ("figures", ("png", "pdf"))}
_LONGEST_NAME = 80
_MOST_HEADLINES = 16  # in the summary, however large the grid
_BULLET = textwrap.TextWrapper(
    96, initial_indent="  - ", subsequent_indent="    ", break_on_hyphens=False, max_lines=8
)


def write_report(results: Results) -> str:
    """Writes the tables and the page into the study's folder, and returns a summary."""
    folder, record = results.folder, results.record
    study = analyse(results)
    for name, table in study.tables().items():
        if name in OPTIONAL:
            write_optional(folder, name, table)
        else:
            write_csv(folder / name, table)
    sections = [build(study) for build in SECTIONS]
    findings = grouped((f for section in sections for f in section.findings), lambda f: f.topic)
    sections = [section for section in sections if section.blocks]
    names = _file_names([block for section in sections for block in section.blocks])
    pictures = _write_files(folder, names, caveat(record))
    write_text(folder / PAGE, _page(study, findings, sections, names, pictures))
    return _summary(record, findings)


def _file_names(blocks: list[Block]) -> dict[Table | Figure, str]:
    """Names the files: plain ASCII whatever the labels are, and never the same twice."""
    names: dict[Table | Figure, str] = {}
    for block in blocks:
        if isinstance(block, Table | Figure):
            title = block.title.lower().replace("'", "")
            name = stem = "-".join(re.findall("[a-z0-9]+", title))[:_LONGEST_NAME]
            copies = 1
            while name in names.values():
                copies += 1
                name = f"{stem}-{copies}"
            names[block] = name
    return names


def _write_files(folder: Path, names: dict[Table | Figure, str], note: str) -> dict[Figure, str]:
    """Replaces the last report's tables and figures. Returns each figure's PNG in base 64."""
    for kind, (directory, suffixes) in _FILES.items():
        stems = [name for block, name in names.items() if isinstance(block, kind)]
        renew(folder / directory, [f"{stem}.{suffix}" for stem in stems for suffix in suffixes])
    pictures, tables = {}, []
    for block, name in names.items():
        if isinstance(block, Table):
            frame = block.frame()
            frame.insert(frame.shape[1], "note", f"{block.title}. {note}".strip(), True)
            write_csv(folder / "tables" / f"{name}.csv", frame)
            write_text(
                folder / "tables" / f"{name}.tex", latex.table(block, f"{block.note} {note}")
            )
            tables.append(name)
        else:
            files = figures.render(block, note)
            for suffix, data in files.items():
                with atomic(folder / "figures" / f"{name}.{suffix}") as scratch:
                    scratch.write_bytes(data)
            pictures[block] = base64.b64encode(files["png"]).decode()
    write_text(folder / "tables" / f"{_ALL_TABLES}.tex", latex.document(tables))
    return pictures


def _page(
    study: Analysis,
    findings: dict[str, list[Finding]],
    sections: list[Section],
    names: dict[Table | Figure, str],
    pictures: dict[Figure, str],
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
    record, rows = study.record, {v: f"verdicts.csv:{n}" for n, v in enumerate(study.verdicts)}
    rows |= {test: f"comparisons.csv:{n}" for n, test in enumerate(study.tests)}
    environment.filters["rows"] = lambda sources: " ".join(rows[found] for found in sources)
    return environment.get_template("page.html").render(
        record=record,
        size=_size(record),
        caveat=caveat(record),
        findings=findings,
        sections=sections,
        names=names,
        pictures=pictures,
    )


def _size(record: Record) -> str:
    counts = {"sample": record.samples, "subject": record.subjects, "cell": len(record.cells)}
    return ", ".join(counted(count, noun) for noun, count in counts.items())


def _summary(record: Record, findings: dict[str, list[Finding]]) -> str:
    lines = [f"{record.name}: {_size(record)}", *textwrap.wrap(caveat(record), 96)]
    headlines = grouped(
        (finding for found in findings.values() for finding in found if finding.headline),
        lambda finding: finding.topic,
    )
    # Every topic's first finding comes before any topic's second.
    places = sorted(
        (place, number)
        for number, found in enumerate(headlines.values())
        for place in range(len(found))
    )
    told = Counter(number for _, number in places[:_MOST_HEADLINES])
    for number, (topic, found) in enumerate(list(headlines.items())[: len(told)]):
        lines += ["", topic]
        for finding in found[: told[number]]:
            lines += _BULLET.wrap(finding.text)
    if untold := places[_MOST_HEADLINES:]:
        lines += ["", f"The page has {counted(len(untold), 'more main finding')}."]
    return "\n".join(lines)
