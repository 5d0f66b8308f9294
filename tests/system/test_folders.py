"""No command loses a file or a result of the user's."""

import shutil

import pandas as pd
import pytest

import gaitray as api
from gaitray import InputError
from gaitray.images import read_grey, write_png
from tests.helpers import SMALL, gaitray, predictions, stored, write_geis, write_study


def run(*arguments, **options):
    return api.run(*arguments, **options, workers=1)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A project with its data, its study file and `runs/small`."""
    home = tmp_path_factory.mktemp("project")
    write_geis(home / "data", subjects=12)
    run(write_study(home, data={"path": "data", "size": 32}), home / "runs/small")
    return home


@pytest.fixture
def home(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "copy"))
    return tmp_path / "copy"


def test_check_does_not_make_a_folder_gaitrays(tmp_path):
    write_geis(tmp_path / "data", subjects=12)
    study = write_study(tmp_path)
    (tmp_path / "report.html").write_text("mine")
    (tmp_path / "data/data-check.csv").write_text("mine")
    assert "of yours" in gaitray("check", "data", "--out", "data", cwd=tmp_path, status=2)
    gaitray("check", "data", "--out", ".", cwd=tmp_path)
    assert "holds other files" in gaitray("run", study, "--out", tmp_path, status=2)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_a_users_files_among_the_results_are_kept_and_not_handed_out(home):
    mine = [home / "runs/small" / name for name in ("candidates.csv", "identification.csv")]
    for file in [*mine, home / "runs/small/models.csv", home / "runs/small/study.yaml"]:
        file.write_text("name,phone\nann,1\n")
    api.write_report("runs/small")
    run("study.yaml")
    kept = [*mine, *(home / "runs/small").glob("*.yours-1.*")]
    assert [file.read_text() for file in kept] == ["name,phone\nann,1\n"] * 4
    api.export("runs/small", "handed")
    assert not [f for f in (home / "handed").glob("*.csv") if "phone" in f.read_text()]


def test_a_namesake_from_another_folder_replaces_nothing(home):
    run("study.yaml")
    before = predictions("runs/small")
    same_text = write_study(home / "other", data={"path": "data", "size": 32})
    write_geis(home / "other/data", subjects=13)
    edited = write_study(home / "third", data={"path": "../data", "size": 32}, tasks=["age"])
    for study, out in [(same_text, None), (edited, None), (edited, "runs/small")]:
        with pytest.raises(InputError, match=r"holds the study 'small' of .*copy/study\.yaml"):
            run(study, out)
    pd.testing.assert_frame_equal(predictions("runs/small"), before)


def test_a_copied_project_may_be_edited_and_clean_spares_what_any_study_needs(home):
    def edit(neighbours, file="study.yaml", **changes):
        backbones = [{"knn": {"neighbours": neighbours}}]
        data = {"path": "data", "size": 32}
        return write_study(home, file, data=data, backbones=backbones, **changes)

    first = set(stored("runs/small"))
    run(edit([1, 2]))
    run(edit(2, "other.yaml", name="other"), store="runs/small/store")
    run(edit(1))
    every = set(stored("runs/small"))
    assert "of them needs: 12," in gaitray("clean", "runs/small", "--dry-run")
    assert set(stored("runs/small")) == every
    assert "Removed" in gaitray("clean", "runs/small")
    assert set(stored("runs/small")) == every - first
    assert api.status("runs/small").done and api.status("runs/other").done


def test_a_damaged_store_file_is_noticed_by_an_idle_run(home):
    run("study.yaml")
    before, index = predictions("runs/small"), api.status("runs/small").index
    [file] = [file for file in stored("runs/small") if file.stem == index.scores[0][0][1]]
    data = file.read_bytes()
    file.write_bytes(data[:-8] + data[-4:] + data[-8:-4])
    api.write_report("runs/small")
    pd.testing.assert_frame_equal(predictions("runs/small"), before)
    run("study.yaml")
    assert file.read_bytes()[-8:] == data[-8:]
    pd.testing.assert_frame_equal(predictions("runs/small"), before)


@pytest.mark.parametrize("source", ["runs/small", "study.yaml"])
def test_predict_notices_changed_data(home, source):
    run("study.yaml")
    write_png(home / "data/000.png", read_grey(home / "data/000.png") // 2)
    with pytest.raises(InputError, match="images or labels have changed"):
        api.predict(source, "task=gender", "data/001.png")


def test_a_study_may_be_a_dict(home):
    study = SMALL | {"data": {"path": home / "data", "size": 32}, "name": "given"}
    shared = {"store": "runs/small/store"}
    assert "Nothing is left to run" in api.plan(study, **shared)
    assert run(study, **shared).cells.equals(api.load_results("runs/small").cells)
    assert len(api.predict("runs/given", "task=gender", "data/001.png", workers=1).table) == 1
    with pytest.raises(InputError, match=r"^The study: tasks: unknown task 'gendre'"):
        run(study | {"tasks": "gendre"})
    with pytest.raises(InputError, match="needs a `name`"):
        run(study | {"name": None})
