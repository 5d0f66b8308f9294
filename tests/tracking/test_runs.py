"""What the runs hold, whichever tracker keeps them."""

import shutil
import sqlite3
import tarfile
from contextlib import closing

import pandas as pd
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.simulated_study import grid, simulate
from gaitray.analysis import analyse
from gaitray.cluster.events import Done
from gaitray.results.folder import OutputFolder
from gaitray.results.tables import write_optional
from gaitray.tracking.changes import revise
from gaitray.tracking.client import connect
from gaitray.tracking.descriptions import plain
from gaitray.tracking.final import CellRuns, sync
from gaitray.tracking.local import is_current, local_uri, stop_abandoned_runs, sweep_lock
from gaitray.tracking.process import TrackerProcess
from gaitray.tracking.run import NOTE, Logged, Run
from gaitray.tracking.sync import open_tracker
from gaitray.tracking.views import view_tags
from gaitray.uris import credentials, hide_secrets, with_credentials, without_password
from tests.helpers import ROOT

pytestmark = pytest.mark.xdist_group("tracking")


def test_each_figure_has_a_name_of_its_own_and_candidates_come_as_they_end(study):
    (study.home / "noise.yaml").write_text("noise: {low: 1, high: 90}")
    (study.home / "neighbours.yaml").write_text("neighbours: {choices: [7]}")
    backbones = [
        {"centroid": {"name": "a b", "noise": 200}},
        {"centroid": {"name": "a_b", "search": {"space": "noise.yaml", "trials": 2}}},
        {"knn": {"neighbours": 3, "search": {"space": "neighbours.yaml", "trials": 2}}},
    ]
    study.plan(backbones=backbones, validation={"folds": 2, "repeats": 1}).begin()
    while not study.work(1).runs("search"):
        assert study.jobs
    assert study.jobs and len(study.runs("search")) < 8
    live = {name: run.info.run_id for name, run in study.work().runs("search").items()}
    candidates = study.publish().runs("search")
    assert {name: run.info.run_id for name, run in candidates.items()} == live
    assert len(live) == len(study.results.candidates) and not study.runs("former-search")
    assert sum(run.data.tags["chosen"] == "true" for run in candidates.values()) == 4
    assert {run.data.params.get("neighbours") for run in candidates.values()} == {"3", "7", None}

    knn = study.runs()["gender knn"].data
    estimates = [value for name, value in knn.metrics.items() if name.endswith("/estimate")]
    tested = study.results.comparisons.query("backbone_a == 'knn'")
    assert len(tested) == 3 and sorted(estimates) == sorted(tested["estimate"])
    assert knn.params["backbone.neighbours"] == "searched"
    assert all(f"{estimate:+.3f}, **not tested: " in knn.tags[NOTE] for estimate in estimates)


def test_the_tests_of_pooled_views_are_on_each_views_run(tmp_path):
    views = {"protocol": ["casia-b-same-condition"], "subset": ["nm/000", "nm/090"]}
    cells = grid(["identity"], ["knn", "cnn"], **views)
    results = simulate(tmp_path, cells, samples=80, subjects=20, repeats=1)
    for name, table in analyse(results).tables().items():
        write_optional(tmp_path, name, table)
    runs = list(CellRuns(results, lambda state: ("FINISHED", (1, 1), [])))
    pooled = [(name, value) for run in runs for name, value in run.metrics.items()]
    logged = [v for name, v in pooled if name.startswith("views_pooled/") and "/estimate" in name]
    assert logged == 2 * [results.comparisons["estimate"].item()]
    rows = results.identification.set_index(["backbone", "subset"])
    for run in runs:
        row = rows.loc[run.params["backbone"], run.params["subset"]]
        assert (run.metrics["rank1"], run.metrics["accuracy_low"]) == (row.rank1, row.low)


def test_a_report_of_a_half_done_study_gives_no_partial_figure_as_a_whole_one(study):
    study.plan(
        backbones=["centroid", "knn"], occlusions=["topB"], validation={"folds": 2, "repeats": 1}
    ).begin()
    study.jobs = [job for job in study.jobs if job.key != study.progress.index.scores[0][1][1]]
    runs = study.work().publish().runs()
    half, whole = runs["gender centroid"], runs["gender centroid topB"]
    assert (half.info.status, whole.info.status) == ("KILLED", "FINISHED")
    assert set(half.data.metrics) == {
        *("splits_done", "partial_accuracy", "partial_balanced_accuracy"),
        *("split_accuracy/0.0", "split_balanced_accuracy/0.0"),
    }
    assert "occluded_against_clean/clean/estimate" not in whole.data.metrics
    assert "occluded_against_clean/clean/estimate" in runs["gender knn topB"].data.metrics
    assert study.runs("study")[study.name].info.status == "KILLED"


def test_a_number_has_its_own_metric_and_a_split_counts_once_all_its_seeds_are_done(study):
    validation = {"folds": 3, "repeats": 2, "seeds": 2}
    study.plan(tasks=["age_years"], backbones=[{"forest": {"trees": 2}}], validation=validation)
    study.begin()
    first, second = (key for _, key in study.progress.index.scores[0][:2])
    for key, done in ((first, 0), (second, 1)):
        [run] = study.work(1 + [job.key for job in study.jobs].index(key)).runs().values()
        assert run.data.metrics["splits_done"] == done == ("partial_mae" in run.data.metrics)
    [run], [row] = study.work().publish().runs().values(), study.results.cells.itertuples()
    bounded = [run.data.metrics[f"mae{end}"] for end in ("_low", "", "_high")]
    assert bounded == [row.low, row.mae, row.high] and run.data.metrics["splits_done"] == 6
    assert "split_mae/1.2" in run.data.metrics and f"**mae {row.mae:.3f}" in run.data.tags[NOTE]


def test_only_a_sweep_that_is_over_has_its_runs_stopped_and_a_move_is_followed(study):
    study.plan(backbones=["centroid"]).begin().work(2)
    theirs = study.client.create_run("1").info.run_id

    def statuses():
        stop_abandoned_runs(study.folder.path)
        kinds = ("cell", "model", "study")
        return {run.info.status for kind in kinds for run in study.runs(kind).values()}

    with sweep_lock(study.folder.path):
        assert statuses() == {"RUNNING"}
    assert statuses() == {"KILLED"} and study.client.get_run(theirs).info.status == "RUNNING"

    before = study.run(backbones=["centroid"]).runs()["gender centroid"].info.run_id
    assert is_current(study.folder.path, "stamp") and not is_current(study.folder.path, "other")
    study.folder = OutputFolder(shutil.move(study.folder.path, study.home / "moved 100%"))
    assert not is_current(study.folder.path, "stamp")
    after = study.run(backbones=["centroid"]).runs()["gender centroid"].info
    assert after.run_id == before and after.artifact_uri.startswith(study.folder.path.as_uri())


@pytest.mark.parametrize("name", ["grid", "identity", "search"])
def test_the_runs_of_format_1_are_adopted_with_what_users_wrote(tmp_path, name):
    with tarfile.open(ROOT / "tests/released/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder = OutputFolder(tmp_path / name)
    client = connect(local_uri(folder.path / "mlflow.db"))
    before = {run.info.run_id: run.data for run in client.search_runs(["1"])}
    cell = next(run_id for run_id, data in before.items() if data.tags["kind"] == "cell")
    client.set_tag(cell, NOTE, "Mine")
    client.log_metric(cell, "score", 7)
    sync(open_tracker(folder.path, None, name, folder.identity), folder, "stamp", "", anew=False)
    after = {run.info.run_id: run.data for run in client.search_runs(["1"], run_view_type=3)}
    assert after.keys() == before.keys()
    assert (after[cell].tags[NOTE], after[cell].metrics["score"]) == ("Mine", 7)
    for run_id, old in before.items():
        new = after[run_id]
        kept = {name: v for name, v in old.metrics.items() if not name.startswith("split_")}
        assert new.tags["kind"] == old.tags["kind"] and old.params.items() <= new.params.items()
        assert kept.items() <= new.metrics.items()
    with sqlite3.connect(folder.path / "mlflow.db") as database:
        assert not pd.read_sql("select * from metrics where step > 0", database).size


def test_a_writer_that_hangs_never_holds_up_the_sweep(study, monkeypatch):
    monkeypatch.setattr("gaitray.tracking.process.STOP_SECONDS", 0)
    others = set(psutil.Process().children())
    with closing(TrackerProcess(study.plan().folder, None)) as tracker:
        tracker.before_sweep()
        [writer] = set(psutil.Process().children()) - others
        writer.suspend()
        for number in range(20_000):  # far more than a pipe holds
            tracker(Done(f"{number:032}", 0.0))
    assert not writer.is_running()


def _revised(tags, description):
    run = Run(kind="cell", name="", status="FINISHED", description=description)
    return tags | revise(run, "owner", True, Logged(tags=tags)).tags


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 9), st.text("ab *", min_size=1)), max_size=4))
def test_lines_typed_anywhere_in_a_description_outlive_ours(typed):
    tags = _revised({}, "score 1\n\nverdict 1\nverdict 2")
    lines = tags[NOTE].split("\n")
    for place, line in typed:
        lines.insert(place, line)
    note = _revised(tags | {NOTE: "\n".join(lines)}, "score 2\n\nverdict 3")[NOTE].split("\n")
    assert [line for line in note if line.startswith(("score", "verdict"))] == [
        "score 2",
        "verdict 3",
    ]
    mine = [[line for line in text if line[:1] in tuple("ab *")] for text in (lines, note)]
    assert mine[0] == mine[1]


def test_a_long_note_is_not_cut_to_make_room():
    tags = _revised({}, "score")
    assert _revised(tags | {NOTE: "score\n" + "x" * 7990}, "score " * 9)[NOTE] == "x" * 7990


def test_a_view_that_a_user_saved_anew_stays_theirs(study):
    record = study.plan().progress.index.record
    tags = view_tags(record, {})
    assert len(tags) == 4 and not view_tags(record, tags)
    cells = "mlflow.sharedViewState.gaitray-cells"
    assert not view_tags(record, tags | {cells: '{"createdAt": 1, "updatedAt": 2, "state": ""}'})
    assert view_tags(record, tags | {cells: '{"createdAt": 1, "updatedAt": 1, "state": ""}'})


def test_a_users_text_stays_text():
    assert plain("age_years") == "age_years"
    assert not set(plain("<img src=x> [a](b) *c* _d_ `e`\n# f")) & set("<>[]*_`\n")


@settings(derandomize=True, max_examples=60)
@given(st.sampled_from(["ann", "ann@lab.org"]), st.text("Zq@/:%&?# é", min_size=1))
def test_any_password_is_read_back_and_never_shown(user, secret):
    uri = with_credentials("http://host:1/x", user, f"Z{secret}")
    assert credentials(uri) == (user, f"Z{secret}")
    assert credentials(without_password(uri)) == (user, "")
    assert "Z" not in hide_secrets(f"{uri} or Z{secret}", uri)
    assert with_credentials(uri, "", "") == "http://host:1/x"
