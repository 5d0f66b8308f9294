"""The verdicts on the occlusion paper's eight claims."""

from collections import Counter

from gaitray.analysis import Analysis
from gaitray.analysis.grid import grouped
from gaitray.analysis.wording import said
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.units import Number
from gaitray.report.wording import difference, judged


def section(study: Analysis) -> Section:
    made = Section("The occlusion paper's claims")
    for claim, own in grouped(study.claims, lambda found: found.question).items():
        verdicts = Counter(said(found.verdict) for found in own)
        tally = [v + f" ({n} of {len(own)} tests)" * (n < len(own)) for v, n in verdicts.items()]
        made.findings.append(Finding(made.title, f"{claim}: {'; '.join(tally)}.", False, own))
    rows: list[Row] = [
        [c.question, c.cell.task, c.detail, *change, judged(c)]
        for c in study.claims
        for change in [(Number(""), "") if c.estimate is None else difference(c)]
    ]
    note = (
        "For the CNN, split by subject; the data differ from the paper's. A difference is the mean "
        "over the occlusions that the study has, with Holm's correction among a task's "
        "differences. A significant result supports the claim."
    )
    header = ["claim", "task", "test", "difference, points", "interval for", "verdict"]
    made.blocks += [Table("The paper's claims on these data", header, rows, note)] if rows else []
    return made
