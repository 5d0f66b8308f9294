"""Every verdict on the page is a row of an output table."""

import re
from html.parser import HTMLParser

import pytest

VERDICT = re.compile(
    "significant|recovered for|contradicted|inconclusive|not tested|most to|depends on the"
)
ON_THE_PAGE = {
    "holds for new cohorts": "significant for new cohorts",
    "holds for models trained on this cohort": "significant for this cohort",
    "recovered for models trained on this cohort": "recovered for this cohort",
    "not shown": "not significant",
}


class Statements(HTMLParser):
    """Each finding and table entry: its tag, the rows that it cites, and its text."""

    def __init__(self, results):
        super().__init__()
        self.found, self._open = [], False
        self.feed((results.folder / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        if tag in ("li", "td"):
            self.found.append([tag, dict(attrs).get("data-rows", "").split(), ""])
            self._open = True

    def handle_endtag(self, tag):
        self._open &= tag not in ("li", "td")

    def handle_data(self, data):
        if self._open:
            self.found[-1][2] += data


@pytest.mark.parametrize("study", ["full", "identity"])
def test_every_verdict_on_the_page_is_a_row_of_a_table(study, request):
    results = request.getfixturevalue(study)[0]
    tables = {"comparisons.csv": results.comparisons, "verdicts.csv": results.verdicts}
    cited = set()
    for tag, sources, text in Statements(results).found:
        assert sources or not VERDICT.search(text), text
        places = [source.split(":") for source in sources]
        rows = [tables[name].iloc[int(number)] for name, number in places]
        cited |= {row["question"] for row in rows}
        verdicts = {ON_THE_PAGE.get(row["verdict"], row["verdict"]) for row in rows}
        assert set(re.findall("|".join(ON_THE_PAGE.values()), text)) <= verdicts, text
        assert tag == "li" or all(verdict in text for verdict in verdicts), text
    assert cited >= set(results.verdicts["question"])
