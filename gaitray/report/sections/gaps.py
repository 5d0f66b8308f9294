"""What is unfinished or was left out."""

from gaitray.analysis import Analysis
from gaitray.report.content import Finding, Section, Table
from gaitray.report.wording import counted, describe


def section(study: Analysis) -> Section:
    made = Section("What is missing", [*study.record.gaps])
    unfinished = [state for state in study.states.values() if state.state != "done"]
    failed = [state for state in unfinished if state.state == "failed"]
    if unfinished:
        counts = {"failed": len(failed), "waiting": len(unfinished) - len(failed)}
        states = " and ".join(f"{count:,} {state}" for state, count in counts.items() if count)
        text = (
            f"The study is unfinished, with {states} of {counted(len(study.states), 'cell')}. "
            "Their comparisons are not tested."
        )
        if failed:
            text += f" The first failure is {describe(study, failed[0].cell)}: {failed[0].reason}"
        made.findings.append(Finding("The study", text, headline=True))
        rows = [
            [describe(study, state.cell), state.state, state.reason]
            for state in sorted(unfinished, key=lambda state: state.state)
        ]
        made.blocks.append(Table("Unfinished cells", ["cell", "state", "reason"], rows))
    if gaps := study.record.gaps:
        more = f" The page lists {len(gaps) - 1} more." if gaps[1:] else ""
        made.findings.append(Finding("The study", gaps[0] + more, headline=True))
    return made
