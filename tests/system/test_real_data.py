import gaitray
from tests.helpers import gaitray as command
from tests.helpers import write_study


def test_condition_is_tested_and_gender_with_four_women_is_refused(tmp_path, real_data):
    data = {
        "path": str(real_data / "casia-b-gei"),
        "labels": str(real_data / "CASIA-B-subjects-info-pub.xls"),
        "where": {"view": "090"},
    }
    study = write_study(tmp_path, data=data, tasks=["condition", "Sex"], occlusions=["topC"])
    command("run", study, "--out", tmp_path / "out")
    results = gaitray.load_results(tmp_path / "out")
    clean = results.cells.query("task == 'condition' and occlusion == 'clean'")
    assert clean["balanced_accuracy"].item() > 0.75
    tests = results.comparisons.set_index("task_a")
    assert tests["estimate"].notna().all() and 0 <= tests["cohort_p"]["condition"] <= 1
    assert tests["verdict"]["gender"] == "not tested" and "female" in tests["reason"]["gender"]
