"""A real MLflow server."""

import sys

import pandas as pd
import pytest

from gaitray import InputError, load_results
from gaitray.tracking.client import connect
from gaitray.tracking.ui import answers
from tests.helpers import ROOT, Command, gaitray, mlflow_runs, predictions, wait_for


@pytest.fixture
def start_server(tmp_path, port):
    servers = []

    def start():
        options = ["--backend-store-uri", "sqlite:///server.db", "--workers", 1]
        options += ["--host", "127.0.0.1", "--port", port]
        quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_MODEL_CATALOG_URI": ""}
        program = ["sh", "-c", 'exec "$@" >server.log 2>&1', "sh", sys.executable, "-m", "mlflow"]
        servers.append(Command("server", *options, program=program, cwd=tmp_path, **quiet))
        wait_for(lambda: answers(port))
        return servers[-1]

    yield start
    for server in servers:
        server.end()


def test_an_outage_and_a_deleted_experiment_are_caught_up(sweep, start_server, port):
    uri = f"http://127.0.0.1:{port}"
    sweep.write("centroid", "gpu").gate.touch()
    command = Command(*sweep.run, "--tracking-uri", uri)
    warning = next(line for line in command.process.stdout if "MLflow" in line)
    assert f"MLflow at {uri} cannot be written to" in warning and "refused" in warning
    server = start_server()  # the sweep, which is held up, finds it
    waiting = wait_for(lambda: len(runs := mlflow_runs(uri)) == sweep.cells and runs)
    with pytest.raises(InputError, match="holds no study"):
        load_results(uri)
    server.end()
    sweep.gate.unlink()
    assert f"MLflow at {uri} could not be brought up to date" in command.finish(1)
    pd.testing.assert_frame_equal(predictions(sweep.out), sweep.reference)

    start_server()
    sweep.finish("--tracking-uri", uri)
    sweep.check(uri)
    assert {run.info.run_id for run in mlflow_runs(uri)} == {run.info.run_id for run in waiting}

    client = connect(uri)
    experiment = client.get_experiment_by_name("small").experiment_id
    theirs = client.create_run(experiment, tags={"kind": "note"}).info.run_id
    client.delete_experiment(experiment)
    gaitray("report", sweep.out)
    sweep.check(uri)
    assert [run.info.run_id for run in mlflow_runs(uri, "note")] == [theirs]
    assert not (sweep.out / "mlflow.db").exists()

    fetched = load_results(uri)
    pd.testing.assert_frame_equal(fetched.cells, load_results(sweep.out).cells)
    pd.testing.assert_frame_equal(predictions(fetched.folder), sweep.reference)
    with pytest.raises(InputError, match="Did you mean 'small'"):
        load_results(uri, study="smal")

    python = {"program": [sys.executable], "cwd": sweep.folder}
    gaitray(ROOT / "examples/plot_accuracy.py", uri, **python)
    assert (sweep.folder / "accuracy.pdf").read_bytes().startswith(b"%PDF")
    assert "centroid against gpu: +" in gaitray(
        ROOT / "examples/compare_backbones.py", uri, **python
    ).replace("-", "+")
