import shutil
import subprocess
import sys

import numpy as np
import pytest

from gaitray.errors import InputError
from gaitray.gei import prepare, state
from tests.gei.scenes import contents, image, in_view, likeness, rows, write_frames


@pytest.fixture
def source(source):
    write_frames(source / "ann/a", in_view(20))
    write_frames(source / "bob/a", in_view(26, right=True))
    return source


def test_an_interrupted_run_resumes_to_the_same_result(source, out, tmp_path):
    def interrupt(done, total):
        if done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        prepare(source, out, progress=interrupt)
    assert not (out / "manifest.csv").exists()
    calls = []
    assert prepare(source, out, progress=lambda *counts: calls.append(counts)).reused == 1
    assert calls == [(1, 2), (2, 2)]
    prepare(source, tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh")


def test_only_what_changed_is_redone(source, out, monkeypatch):
    prepare(source, out)
    assert prepare(source, out).reused == 2
    shutil.rmtree(source / "ann")
    write_frames(source / "ann/a", in_view(30))
    assert prepare(source, out).reused == 1
    assert [row["cycle_frames"] for row in rows(out)] == ["30", "26"]
    (out / rows(out)[0]["path"]).unlink()
    assert prepare(source, out).reused == 1
    assert prepare(source, out, size=96).reused == 0
    assert image(out, rows(out)[0]).shape == (96, 96)
    monkeypatch.setattr(state, "METHOD", state.METHOD + 1)
    assert prepare(source, out, size=96).reused == 0


def test_frames_no_longer_asked_for_go_and_the_users_files_stay(source, out):
    prepare(source, out, keep_frames=True)
    (out / "labels.csv").write_text("mine")
    prepare(source, out)
    kept = {path.as_posix() for path in contents(out)}
    assert kept == {"gei/ann/a.png", "gei/bob/a.png", "labels.csv", "manifest.csv", "left_out.csv"}


def test_kept_frames_face_left_and_average_to_the_gei(source, out):
    summary = prepare(source, out, keep_frames=True)
    frames = rows(out, "frames.csv")
    assert len(frames) == summary.frames == len(in_view(20)) + len(in_view(26))
    for gei in rows(out):
        mine = [row for row in frames if row["subject"] == gei["subject"]]
        assert [row["frame"] for row in mine[:3]] == ["1", "2", "3"]
        mean = np.mean([image(out, row) for row in mine[: int(gei["cycle_frames"])]], axis=0)
        assert np.abs(mean - image(out, gei)).mean() < 1 and likeness(mean) > 0.88


def test_other_peoples_folders_and_other_formats_are_refused(source, out):
    out.mkdir()
    (out / "manifest.csv").write_text("mine")
    with pytest.raises(InputError, match="did not prepare"):
        prepare(source, out)
    assert [path.read_text() for path in out.iterdir()] == ["mine"]
    (out / "manifest.csv").unlink()
    prepare(source, out)
    (out / state.FOLDER / "format").write_text("0")
    with pytest.raises(InputError, match="another gaitray version"):
        prepare(source, out)


def test_output_inside_the_source_is_not_read_back(source):
    prepare(source, source / "out", keep_frames=True)
    again = prepare(source, source / "out", keep_frames=True)
    assert (again.sources, again.reused, again.left_out) == (2, 2, {})


def test_workers_are_safe_in_an_unguarded_script(source, out, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\nfrom gaitray.gei import prepare\n"
        "print('started')\nprepare(*sys.argv[1:], workers=2)\n"
    )
    run = subprocess.run([sys.executable, script, source, out], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, "started\n"), run.stderr
    prepare(source, tmp_path / "serial", workers=1)
    assert contents(out) == contents(tmp_path / "serial")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 5000}, "16 to 512"),
        ({"workers": 0}, "at least 1"),
        ({"segmenter": "deeplb"}, "Did you mean 'deeplab'"),
        ({"weights": "w.pth"}, "--segmenter deeplab"),
        ({"segmenter": "deeplab", "weights": "w.pth"}, "no such file"),
    ],
)
def test_bad_settings(source, out, settings, message):
    with pytest.raises(InputError, match=message):
        prepare(source, out, **settings)
