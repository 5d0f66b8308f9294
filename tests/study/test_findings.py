"""From walkers with a known truth, through real models, to the report's claims."""

from gaitray.analysis import analyse
from gaitray.report import write_report
from tests.helpers import perform, write_study


def study(folder, **generated):
    data = {"path": "generated", "size": 32, "generated": generated}
    occlusions = ["head", "shoulder", "butt", "lt", "topC", "topE"]
    return perform(write_study(folder, data=data, occlusions=occlusions, validation={}))[0]


def test_classes_that_differ_only_in_the_head(tmp_path):
    results = study(tmp_path, differences="head")
    assert "head matters most" in " ".join(write_report(results).split())
    shown = results.comparisons.query(
        "question == 'occluded against clean' and verdict != 'not shown'"
    )
    assert list(shown["occlusion_a"]) == ["head"]


def test_classes_that_do_not_differ(tmp_path):
    """At the 5% level the odd cohort gives a claim by chance, so this looks at several."""
    cohorts = [study(tmp_path / str(seed), differences="none", seed=seed) for seed in range(5)]
    quiet = [c for c in cohorts if {o.verdict for o in analyse(c).tests} == {"not shown"}]
    assert len(quiet) >= 4
    summary = " ".join(write_report(quiet[0]).split())
    assert "significant for" not in summary and "generated" in summary
