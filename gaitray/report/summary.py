"""The main findings as plain text, for the terminal."""

import textwrap
from collections import Counter

from gaitray.analysis import Analysis
from gaitray.report import wording
from gaitray.report.content import Finding
from gaitray.report.sections import overview

_WIDTH = 96
_MOST_HEADLINES = 16  # however large the grid
_BULLET = textwrap.TextWrapper(
    _WIDTH, initial_indent="  - ", subsequent_indent="    ", break_on_hyphens=False, max_lines=8
)
_SIGNIFICANT = (
    "* Significant: p <= {alpha:g}, after allowing for the number of tests. Significant for new "
    "cohorts means that it should recur if the study is redone with new people; for this cohort, "
    "that it should recur on new people for models trained on these. Not significant does not "
    "mean equal."
)


def summary(study: Analysis, findings: dict[str, list[Finding]]) -> str:
    record = study.record
    lines = [f"{record.name}: {wording.size(record)}"]
    lines += [*textwrap.wrap(wording.caveat(record), _WIDTH), "", *_table(study)]
    lines += textwrap.wrap(_SIGNIFICANT.format(alpha=record.alpha), _WIDTH)
    headlines = {topic: [f for f in found if f.headline] for topic, found in findings.items()}
    # Every topic's first finding comes before any topic's second.
    places = [(place, topic) for topic, found in headlines.items() for place in range(len(found))]
    places.sort(key=lambda place: place[0] * (place[1] != overview.WARNINGS))
    told = Counter(topic for _, topic in places[:_MOST_HEADLINES])
    for topic, count in told.items():
        lines += ["", topic]
        lines += [line for found in headlines[topic][:count] for line in _BULLET.wrap(found.text)]
    if untold := places[_MOST_HEADLINES:]:
        lines += ["", f"The page has {wording.counted(len(untold), 'more main finding')}."]
    return "\n".join(lines)


def _table(study: Analysis) -> list[str]:
    """Writes the opening table in aligned columns, with a star for each verdict."""
    table = overview.table(study)
    rows = [list(table.header)] + [
        [e.lead + "*" * e.significant if isinstance(e, wording.Judgement) else str(e) for e in row]
        for row in table.rows[:_MOST_HEADLINES]
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return lines + ["..."] * (len(study.overview) >= len(rows))
