"""From a study's predictions to every file of its report."""

import re
from pathlib import Path

from gaitray.analysis import analyse
from gaitray.analysis.grid import grouped
from gaitray.files import atomic, renew, write_csv, write_text
from gaitray.report import figures, latex
from gaitray.report.content import Block, Figure, Table
from gaitray.report.page import page
from gaitray.report.sections import SECTIONS, overview
from gaitray.report.summary import summary
from gaitray.report.wording import caveat
from gaitray.results.folder import OPTIONAL
from gaitray.results.tables import Results, write_optional

_LONGEST_NAME = 80


def write_report(results: Results) -> str:
    """Writes the tables and the page into the study's folder, and returns a summary."""
    folder, record = results.folder, results.record
    study = analyse(results)
    for name, table in study.tables().items():
        if name in OPTIONAL:
            write_optional(folder, name, table)
        else:
            write_csv(folder / name, table)
    opening, sections = overview.section(study), [build(study) for build in SECTIONS]
    found = [finding for section in (opening, *sections) for finding in section.findings]
    found.sort(key=lambda finding: finding.topic != overview.WARNINGS)
    findings = grouped(found, lambda finding: finding.topic)
    sections = [section for section in sections if section.blocks]
    names = _file_names([block for section in (opening, *sections) for block in section.blocks])
    note = caveat(record)
    _write_tables(folder / "tables", {b: n for b, n in names.items() if isinstance(b, Table)}, note)
    drawn = {block: name for block, name in names.items() if isinstance(block, Figure)}
    pictures = _write_figures(folder / "figures", drawn, note)
    write_text(folder / "report.html", page(study, opening, findings, sections, names, pictures))
    return summary(study, findings)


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


def _write_tables(folder: Path, names: dict[Table, str], note: str) -> None:
    """Replaces the last report's tables. Each file has the caveat, since it may travel alone."""
    renew(folder, ["all.tex", *(f"{n}.{kind}" for n in names.values() for kind in ("csv", "tex"))])
    for table, name in names.items():
        write_csv(folder / f"{name}.csv", table.frame(f"{table.title}. {note}".strip()))
        write_text(folder / f"{name}.tex", latex.table(table, name, note))
    write_text(folder / "all.tex", latex.document(names.values(), note))


def _write_figures(
    folder: Path, names: dict[Figure, str], note: str
) -> dict[Figure, figures.Picture]:
    renew(folder, [f"{name}.{kind}" for name in names.values() for kind in ("png", "pdf")])
    pictures = {figure: figures.render(figure, note) for figure in names}
    for figure, name in names.items():
        for suffix, data in pictures[figure].files.items():
            with atomic(folder / f"{name}.{suffix}") as scratch:
                scratch.write_bytes(data)
    return pictures
