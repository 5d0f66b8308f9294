from benchmarks.simulated_study import grid, simulate
from gaitray.report import write_report
from gaitray.tracking.runs import runs_of
from tests.helpers import PLUGIN, perform, write_study


def test_each_figure_has_a_name_of_its_own_and_integers_stay_so(tmp_path):
    (tmp_path / "noise.yaml").write_text("noise: {low: 1, high: 90}")
    (tmp_path / "neighbours.yaml").write_text("neighbours: {choices: [7]}")
    backbones = [
        {"centroid": {"name": "a b", "noise": 200}},
        {"centroid": {"name": "a_b", "search": {"space": "noise.yaml", "trials": 2}}},
        {"knn": {"neighbours": 3, "search": {"space": "neighbours.yaml", "trials": 2}}},
    ]
    results, _ = perform(write_study(tmp_path, include=PLUGIN, backbones=backbones))
    write_report(results)
    runs = runs_of(results, "stamp")

    [knn] = (run for run in runs if run.name == "gender knn")
    estimates = {name: value for name, value, _ in knn.metrics if name.endswith("/estimate")}
    tested = results.comparisons.query("backbone_a == 'knn'")
    assert len(tested) == 3 and sorted(estimates.values()) == sorted(tested["estimate"])
    assert knn.params["backbone.neighbours"] == "searched"
    assert {run.params["neighbours"] for run in runs if "neighbours" in run.params} == {"3", "7"}


def test_the_tests_of_pooled_views_are_on_each_views_run(tmp_path):
    views = {"protocol": ["casia-b-same-condition"], "subset": ["nm/000", "nm/090"]}
    cells = grid(["identity"], ["knn", "cnn"], **views)
    results = simulate(tmp_path, cells, samples=80, subjects=20, repeats=1)
    write_report(results)
    logged = [
        value
        for run in runs_of(results, "stamp")
        for name, value, _ in run.metrics
        if name.startswith("views_pooled/") and name.endswith("/estimate")
    ]
    assert logged == 2 * [results.comparisons["estimate"].item()]
