"""What gaitray 0.1 stored opens whole, and is not made again. `make.py` wrote the archive."""

import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

import gaitray as api
from gaitray.classifiers import BACKBONES
from gaitray.jobs.base import Rows
from gaitray.jobs.classify import Fit
from gaitray.jobs.inputs import Extract, Inputs
from gaitray.jobs.model_spec import ModelSpec
from gaitray.jobs.restore import RestoreNew
from gaitray.keys import digest, key_names
from gaitray.occlusion import FAMILIES
from gaitray.report import write_report
from gaitray.restorers import RESTORERS
from gaitray.results.collect import collect
from gaitray.results.folder import OutputFolder
from gaitray.results.record import Record
from gaitray.targets import Labels
from gaitray.workflows.publish import _plan_digest
from tests.helpers import gaitray, mlflow_runs, planned, predictions, stored, write_study

TABLES = ["cells", "comparisons", "restoration", "identification", "candidates"]


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def tables(folder):
    results = api.load_results(folder)
    return {name: getattr(results, name) for name in TABLES} | {"predictions": predictions(folder)}


def assert_same(before, after):
    for name, table in before.items():
        if len(table):
            pd.testing.assert_frame_equal(after[name][table.columns], table, obj=name)


@pytest.mark.parametrize("name", ["grid", "identity", "search", "export"])
def test_every_number_is_worked_out_again_as_it_was(old, name):
    folder, before = OutputFolder(old / name), tables(old / name)
    assert len(before["cells"]) and len(before["predictions"])
    for table in TABLES if folder.has_plan() else TABLES[:2]:
        (old / name / f"{table}.csv").unlink(missing_ok=True)
    if folder.has_plan():
        assert api.status(old / name).done
        collect(folder.progress().verified(), folder.path)
    write_report(api.load_results(old / name))
    assert_same(before, tables(old / name))


def test_a_new_field_of_the_record_outdates_no_tables(old):
    class Later(Record):
        added: int = 0

    folder = OutputFolder(old / "grid")
    released = folder.index()
    assert _plan_digest(released) == folder.publication().plan
    for index in (released, released.model_copy(update={"format": 2})):
        later = index.model_copy(update={"record": Later(**dict(index.record))})
        assert _plan_digest(later) == _plan_digest(index)


@pytest.mark.parametrize("name", ["grid", "identity"])
def test_jobs_keep_their_keys(old, name):
    plan, progress = planned(old / f"{name}.yaml", old / name)
    assert list(plan.jobs) == list(api.status(old / name).index.jobs) and progress.done


def test_jobs_that_no_small_study_has_keep_their_keys():
    fusion, rows = BACKBONES["densenet-fusion"](), Rows(np.arange(2), "pixels")
    gan, head = ModelSpec(RESTORERS["gan"]()), FAMILIES["component"]["head"]
    jobs = [
        Extract(ModelSpec(fusion.extractors()[0], "weights"), Inputs(rows), title=""),
        Fit(ModelSpec(fusion, "weights"), (Inputs(rows),), Labels(np.arange(2)), (0, 0), title=""),
        RestoreNew(gan, (head,), rows, rows, (0, 0), title=""),
    ]
    assert [job.key for job in jobs] == [
        "634a63b5bc2e0ee7da3aa30d18e76a43",
        "451ed7712ba91829d60d488ee49cb934",
        "0b0e794733734939f34fb9123e446a03",
    ]


def test_the_built_in_extractor_enters_a_fits_key_once_its_version_is_raised(old, monkeypatch):
    fusion = BACKBONES["densenet-fusion"]
    for cls in (fusion, type(fusion().extractors()[0])):
        monkeypatch.setattr(cls, "pretrained_file", lambda _: None)

    def dependencies():
        plan, _ = planned(write_study(old, backbones=[{"densenet-fusion": {"regions": "body"}}]))
        return {len(job.spec.depends_on) for job in plan.jobs.values() if job.kind == "fit"}

    assert dependencies() == {0}
    monkeypatch.setattr(cls, "version", 2, raising=False)
    assert dependencies() == {1}


@pytest.mark.parametrize("prefix", ["", "module."])
def test_only_weights_that_were_misread_are_trained_from_again(old, prefix):
    save_file({f"{prefix}conv1.weight": np.zeros(1, np.float32)}, old / "w.safetensors")
    plan, _ = planned(write_study(old, backbones=[{"resnet18": {"weights": "w.safetensors"}}]))
    assert {bool(j.spec.depends_on) for j in plan.jobs.values() if j.kind == "fit"} == {
        bool(prefix)
    }


def test_a_run_trains_nothing_and_adds_no_mlflow_run(old):
    def runs():
        kinds = ("cell", "study", "model", "search")
        return {run.info.run_id for kind in kinds for run in mlflow_runs(old / "grid", kind)}

    before = stored(old / "grid"), runs()
    numbers = tables(old / "grid")
    assert ", 0 to run" in gaitray("run", old / "grid.yaml", "--out", old / "grid")
    assert (stored(old / "grid"), runs()) == before
    assert_same(numbers, tables(old / "grid"))


def test_clean_keeps_old_jobs_that_another_study_may_need_until_told(old):
    shutil.copytree(old / "search/store", old / "grid/store", dirs_exist_ok=True)
    own, both = len(api.status(old / "grid").index.jobs), len(stored(old / "grid"))
    assert api.clean(old / "grid") == 0 and len(stored(old / "grid")) == both
    assert api.clean(old / "grid", unrecorded=True) and len(stored(old / "grid")) == own < both


def test_renaming_a_class_or_a_field_or_adding_a_setting_changes_no_key():
    @key_names("Net", "width")
    @dataclass(frozen=True)
    class Net:
        __module__ = "gaitray.one"
        width: int = 8

    @key_names("Net", width="channels")
    @dataclass(frozen=True)
    class Network:
        __module__ = "gaitray.other"
        channels: int = 8
        depth: int = 3

    assert digest(Net()) == digest(Network()) != digest(Network(depth=4))
    assert digest(Net(9)) == digest(Network(9)) != digest(Net())
    with pytest.raises(TypeError, match="no field width"):
        key_names("Net", "width")(Network)
