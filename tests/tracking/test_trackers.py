"""A folder's own database, PostgreSQL and a server with passwords, all real."""

import math
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.error import HTTPError
from urllib.parse import urlsplit

import pandas as pd
import pytest

from gaitray import InputError, load_results, write_report
from gaitray.tracking.client import connect
from gaitray.tracking.run import NOTE
from gaitray.uris import without_password
from tests.helpers import gaitray
from tests.tracking.conftest import PASSWORD, Study

pytestmark = pytest.mark.xdist_group("tracking")


def net(noise):
    return {"centroid": {"name": "net", "noise": noise}}


def metrics(run):
    """A server cannot take a metric back, so there NaN stands for none."""
    return {name: value for name, value in run.data.metrics.items() if not math.isnan(value)}


def ids(runs):
    return {name: run.info.run_id for name, run in runs.items()}


def test_runs_fill_in_and_keep_their_ids_and_notes_through_edits(anywhere, monkeypatch):
    study, data = anywhere, {"restoration": {"methods": ["fill"], "modes": ["none", "specific"]}}
    monkeypatch.chdir(study.home)
    study.plan(backbones=[net(2)], occlusions=["topB"], **data).begin()
    first = ids(study.runs())
    assert len(first) == 3 and {run.info.status for run in study.runs().values()} == {"SCHEDULED"}
    assert not study.runs("model")

    while not (clean := study.work(1).runs()["gender net"]).data.metrics["splits_done"]:
        assert study.jobs
    assert clean.info.status == "RUNNING" and "balanced_accuracy" not in clean.data.metrics
    partial = clean.data.metrics["partial_balanced_accuracy"]
    assert partial == pytest.approx(clean.data.metrics["split_balanced_accuracy/0.0"])
    assert "partial_loss" in metrics(study.runs("model")["gender net (model)"])

    live = metrics(study.work().runs()["gender net"])
    clean, [row] = study.publish().runs()["gender net"], study.results.cells[:1].itertuples()
    assert clean.info.status == "FINISHED" and live == pytest.approx(metrics(clean))
    assert not any(name.startswith("partial") for name in live)
    bounded = [metrics(clean)[f"balanced_accuracy{end}"] for end in ("_low", "", "_high")]
    assert bounded == [row.low, row.balanced_accuracy, row.high] and ids(study.runs()) == first
    _check_model(study)

    client, noted, edited = study.client, first["gender net"], first["gender net topB"]
    client.set_tag(noted, NOTE, "My note")
    client.set_tag(noted, "data", "my tag")
    client.log_metric(noted, "mine", 7)
    client.set_tag(edited, NOTE, f"{client.get_run(edited).data.tags[NOTE]}\nMy line")
    client.log_text(study.runs("study")[study.name].info.run_id, "My file", "mine.txt")

    study.plan(backbones=[net(3)], occlusions=["leftA"]).begin()
    assert metrics(study.runs()["gender net"]) == {"splits_done": 0, "mine": 7}
    assert not study.runs("model")
    assert ids(study.runs("former-cell")).items() < first.items() and len(study.runs()) == 2
    clean = study.work().publish().runs()["gender net"]
    assert (clean.info.run_id, clean.data.tags[NOTE]) == (noted, "My note")
    assert clean.data.tags["data"] == "my tag" and metrics(clean)["mine"] == 7
    assert metrics(clean)["low"] == study.results.cells["low"][0]
    shown = [where.get("backbone.noise") for where in (clean.data.params, clean.data.tags)]
    assert shown == ([None, "3.0"] if "http" in str(study.uri) else ["3.0", None])
    _check_model(study)

    runs = study.run(backbones=[net(3)], occlusions=["topB"], **data).runs()
    assert ids(runs) == first and runs["gender net topB"].data.tags[NOTE].endswith("\nMy line")
    [test] = study.results.comparisons.query("question == 'occluded against clean'").itertuples()
    said = "not significant" if test.verdict == "not shown" else "significant for"
    assert f"{test.estimate:+.3f}, **{said}" in runs["gender net topB"].data.tags[NOTE]
    assert "no longer" not in runs["gender net topB"].data.tags[NOTE]
    assert not client.search_runs([clean.info.experiment_id], run_view_type=2)  # none deleted
    files = client.list_artifacts(study.runs("study")[study.name].info.run_id)
    assert {"mine.txt", "cells.csv", "curves.csv"} <= {file.path for file in files}
    assert not (study.home / "mlruns").exists()

    study.run(backbones=["knn"])
    fetched = load_results(study.client.tracking_uri, study.name)
    pd.testing.assert_frame_equal(fetched.cells, study.results.cells)
    assert fetched.curves.empty  # the network's are gone with it


def _check_model(study):
    run = study.runs("model")["gender net (model)"]
    [row] = study.results.models.query("backbone == 'net'").itertuples()
    assert run.info.status == "FINISHED" and metrics(run)["fit_seconds"] == pytest.approx(
        row.fit_seconds
    )
    times = [run.info.start_time / 1000, run.info.end_time / 1000]
    assert times == pytest.approx([row.started, row.ended], abs=0.01)
    curve = study.results.curves.query("backbone == 'net' and name == 'loss'")
    logged = sorted(study.client.get_metric_history(run.info.run_id, "loss"), key=lambda m: m.step)
    assert [point.step for point in logged] == list(curve["step"]) and len(logged) > 1
    assert [point.value for point in logged] == pytest.approx(list(curve["value"]))
    assert any(run.info.run_id in cell.data.tags[NOTE] for cell in study.runs().values())


def test_a_deleted_run_comes_back(anywhere, request):
    study = anywhere.run()
    before = ids(study.runs())
    on_server = "http" in str(study.uri)
    owner = connect(request.getfixturevalue("server")[0]) if on_server else study.client
    owner.delete_run(before["gender knn"])
    after = study.publish().runs()
    assert after["gender knn"].data.metrics["accuracy"] == study.results.cells["accuracy"].item()
    assert (ids(after) == before) != on_server  # restoring takes the right to delete


@pytest.fixture
def flaky(server):
    """The server, behind a gateway that refuses some requests and loses the answers to others."""
    admin, tickets, lost = urlsplit(server[0]), count(), []
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    class Gateway(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            status, answer = {0: 429, 3: 503}.get(next(tickets) % 7), b"Later"
            if not status:
                address = f"http://127.0.0.1:{admin.port}{self.path}"
                asked = urllib.request.Request(address, body, self.headers, method=self.command)
                try:
                    answered = direct.open(asked)
                except HTTPError as refusal:
                    answered = refusal
                status, answer = answered.status, answered.read()
                if self.path.endswith("/create") and body not in lost:
                    lost.append(body)
                    status, answer = 502, b"Lost"
            self.send_response(status)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        do_GET = do_POST = do_PUT = relay

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as gateway:
        threading.Thread(target=gateway.serve_forever).start()
        yield server[0].replace(f":{admin.port}", f":{gateway.server_port}"), lost
        gateway.shutdown()


def test_a_busy_server_is_asked_again_and_no_run_is_logged_twice(
    server, flaky, tmp_path, monkeypatch
):
    monkeypatch.setattr("gaitray.tracking.client._PAUSES", [0.01] * 9)
    study = Study(tmp_path, flaky[0]).run(occlusions=["topB"])
    study.uri = server[0]
    kinds = ("cell", "model", "study")
    runs = [run for kind in kinds for run in study.runs(kind).values()]
    assert len(runs) == len(study.client.search_runs([runs[0].info.experiment_id])) == 4
    assert {run.info.status for run in runs} == {"FINISHED"} and len(flaky[1]) == 5


def test_a_server_keeps_an_old_setting_but_the_run_says_so(server, tmp_path):
    study = Study(tmp_path, server[1]).plan(backbones=[{"knn": {"neighbours": 3}}])
    client, [cell] = study.client, study.progress.index.record.grid
    tags = {"kind": "cell", "gaitray.folder": study.folder.identity}
    old = client.create_run(client.create_experiment(study.name), tags=tags, run_name="knn").info
    for name, value in (cell._asdict() | {"backbone.neighbours": 5}).items():
        client.log_param(old.run_id, name, value)
    client.log_metric(old.run_id, "split_accuracy", 0.5, step=3)  # all as format 1 did
    [run] = study.begin().work().publish().runs().values()
    assert run.info.run_id == old.run_id and "split_accuracy" not in metrics(run)
    assert run.data.tags["outdated_params"] == "backbone.neighbours"
    assert run.data.tags["backbone.neighbours"] == "3"


@pytest.mark.parametrize("kind", ["server", "postgres"])
def test_a_password_is_never_saved_or_shown_and_report_says_what_it_needs(kind, request, tmp_path):
    on_server = kind == "server"
    uri = request.getfixturevalue(kind)[1] if on_server else request.getfixturevalue(kind)
    study = Study(tmp_path, uri).run()
    for run in study.runs().values():
        study.client.set_tag(run.info.run_id, "mlflow.gaitray.digest", "outdated")
    command = ["run", tmp_path / "study.yaml", "--out", study.folder.path, "--tracking-uri", uri]
    output = gaitray(*command) + gaitray("report", study.folder.path, status=1)
    assert f"MLflow at {without_password(uri)} could not" in output
    variable = "MLFLOW_TRACKING_PASSWORD" if on_server else "PGPASSWORD"
    assert variable in output and "--tracking-uri" in output
    output += gaitray("report", study.folder.path, **{variable: PASSWORD})
    texts = [file.read_bytes() for file in study.folder.path.rglob("*") if file.is_file()]
    assert not any(b"s3cret" in text for text in [output.encode(), *texts])
    [run] = study.runs().values()
    assert run.data.tags["mlflow.gaitray.digest"] != "outdated"
    assert not (study.folder.path / "mlflow.db").exists()


def test_databricks_is_refused(study):
    with pytest.raises(InputError, match="Databricks is not supported"):
        write_report(study.plan().folder.path, tracking_uri="databricks://profile")
