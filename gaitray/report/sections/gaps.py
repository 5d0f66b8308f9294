"""What is unfinished, and every warning about the data."""

from gaitray.analysis import Analysis
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.sections.overview import WARNINGS
from gaitray.report.wording import counted, describe

_MOST_AT_THE_TOP = 3


def unfinished(study: Analysis) -> Section:
    made = Section("Unfinished cells")
    undone = sorted((s for s in study.states.values() if s.state != "done"), key=lambda s: s.state)
    failed = [state for state in undone if state.state == "failed"]
    if undone:
        counts = {"failed": len(failed), "waiting": len(undone) - len(failed)}
        states = " and ".join(f"{count:,} {state}" for state, count in counts.items() if count)
        text = (
            f"The study is unfinished, with {states} of {counted(len(study.states), 'cell')}. "
            "Their comparisons wait for them."
        )
        if failed:
            text += f" The first failure is {describe(study, failed[0].cell)}: {failed[0].reason}"
        made.findings.append(Finding(WARNINGS, text, headline=True))
        rows: list[Row] = [[describe(study, s.cell), s.state, s.reason] for s in undone]
        title, header = "Cells that failed or are waiting", ["cell", "state", "reason"]
        made.blocks.append(Table(title, header, rows, folded=len(rows) > 12))
    return made


def data_warnings(study: Analysis) -> Section:
    """Puts a few at the top of the page. If there are more, a section lists them all."""
    gaps, made = study.record.gaps, Section("Warnings about the data")
    told = gaps[:_MOST_AT_THE_TOP]
    if more := gaps[_MOST_AT_THE_TOP:]:
        made.blocks += gaps
        told.append(f"The page lists {len(more)} more, under '{made.title}'.")
    made.findings += [Finding(WARNINGS, text, headline=True) for text in told]
    return made
