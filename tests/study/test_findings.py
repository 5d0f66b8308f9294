"""From walkers with a known truth, through real models, to the report's claims."""

from gaitray.report import write_report
from tests.helpers import perform, write_study


def findings(folder, differences):
    data = {"path": "generated", "size": 32, "generated": {"differences": differences}}
    occlusions = ["head", "shoulder", "butt", "lt", "topC", "topE"]
    results, _ = perform(write_study(folder, data=data, occlusions=occlusions, validation={}))
    return " ".join(write_report(results).split()), results.comparisons


def test_classes_that_differ_only_in_the_head(tmp_path):
    summary, comparisons = findings(tmp_path, "head")
    print(summary)
    assert "head matters most" in summary
    shown = comparisons.query("question == 'occluded against clean' and verdict != 'not shown'")
    assert list(shown["occlusion_a"]) == ["head"]


def test_classes_that_do_not_differ(tmp_path):
    summary, comparisons = findings(tmp_path, "none")
    assert set(comparisons["verdict"]) == {"not shown"}
    assert "holds for" not in summary and "generated" in summary
