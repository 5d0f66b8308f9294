"""A number, another data set and several seeds, through the real command."""

import pytest

import gaitray as api
from tests.helpers import gaitray, mlflow_runs, write_study


def test_the_error_reaches_the_tables_and_mlflow(tmp_path):
    study = write_study(
        tmp_path,
        test_data={"path": "generated", "generated": {"subjects": 12, "seed": 1}},
        tasks=["age_years"],
        backbones=["knn", {"forest": {"trees": 3}}],
        validation={"seeds": 2},
    )
    assert "Estimated time" in api.plan(study, tmp_path / "out")
    output = gaitray("run", study, "--out", tmp_path / "out", "--workers", 1)
    assert "mean absolute error" in " ".join(output.split())
    cells = api.load_results(tmp_path / "out").cells.set_index("backbone")
    logged = {
        run.data.params["backbone"]: run.data.metrics for run in mlflow_runs(tmp_path / "out")
    }
    for backbone, cell in cells.iterrows():
        for name in ("mae", "guess_mae", "cs5"):
            assert logged[backbone][name] == pytest.approx(cell[name])
        assert logged[backbone]["mae_low"] == pytest.approx(cell["low"])
