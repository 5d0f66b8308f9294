"""Several runs into one folder lose nothing."""

import hashlib
import json
import os
import pickle
import shutil

import numpy as np
import pytest

from gaitray.data import load
from gaitray.errors import InputError
from gaitray.gei import prepare
from gaitray.images import read_grey, write_png
from tests.gei.scenes import blank, contents, in_view, pose, rows, write_frames


def walk(folder, period=20):
    return write_frames(folder, in_view(period)[:40])


def images(out):
    return {path: data for path, data in contents(out).items() if path.suffix != ".csv"}


def listed(out):
    return [f"{row['subject']}/{row['sequence']} {row['cycle_frames']}" for row in rows(out)]


@pytest.fixture
def monday(tmp_path, out):
    """A source that has been prepared into `out`."""
    walk(tmp_path / "monday/ann/a", 20)
    walk(tmp_path / "monday/bob/a", 22)
    prepare(tmp_path / "monday", out, keep_frames=True)
    return tmp_path / "monday"


@pytest.fixture
def tuesday(tmp_path):
    return tmp_path / "tuesday"


def test_a_second_source_is_added(monday, tuesday, out):
    before = images(out)
    walk(tuesday / "ann/b", 24)
    summary = prepare(tuesday, out)
    assert images(out).items() > before.items()
    assert listed(out) == ["ann/a 20", "bob/a 22", "ann/b 24"] and len(load(out).table) == 3
    assert (summary.geis, summary.kept) == (3, 2) and "none for 1 GEIs" in str(summary)
    assert prepare(monday, out, keep_frames=True).reused == 2 and len(rows(out)) == 3


def test_a_source_that_yields_nothing_or_is_interrupted_costs_nothing(monday, tuesday, out):
    def interrupt(done, total):
        raise KeyboardInterrupt

    before = contents(out)
    write_frames(tuesday / "cy/a", blank(9))
    with pytest.raises(KeyboardInterrupt):
        prepare(tuesday, out, progress=interrupt)
    assert contents(out) == before
    with pytest.raises(InputError, match="no GEI could be made"):
        prepare(tuesday, out)
    assert [path.name for path in before if contents(out)[path] != before[path]] == ["left_out.csv"]


@pytest.mark.parametrize("left", [0, 5])
def test_geis_of_vanished_files_stay_until_the_user_deletes_them(monday, out, left):
    before = images(out)
    for frame in sorted((monday / "bob/a").iterdir())[left:]:
        frame.unlink()
    assert prepare(monday, out, keep_frames=True).kept == 1 and images(out) == before
    assert sorted(listed(out)) == ["ann/a 20", "bob/a 22"]
    (out / "gei/bob/a.png").unlink()
    prepare(monday, out, keep_frames=True)
    assert listed(out) == ["ann/a 20"]


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [("ann/a", 64, "monday.*tuesday"), ("Ann/A", 64, "same names"), ("cy/a", 32, "--size 64")],
)
def test_a_clash_is_refused_and_changes_nothing(monday, tuesday, out, name, size, message):
    before = contents(out)
    walk(tuesday / name, 24)
    walk(tuesday / "al/a", 26)
    with pytest.raises(InputError, match=message):
        prepare(tuesday, out, size=size)
    assert contents(out) == before


def test_a_clash_is_noticed_though_sizes_and_times_agree(tmp_path, out):
    for day, period in ("monday", 20), ("tuesday", 24):
        (file := tmp_path / day / "ann/a.pkl").parent.mkdir(parents=True)
        file.write_bytes(pickle.dumps(np.array([pose(t / period, 64) for t in range(40)])))
        os.utime(file, (0, 0))
    prepare(tmp_path / "monday", out)
    with pytest.raises(InputError, match="same names"):
        prepare(tmp_path / "tuesday", out)


def test_the_gei_of_files_that_were_overwritten_is_set_aside(monday, out):
    before = images(out)
    walk(monday / "ann/a", 24)
    summary = prepare(monday, out, keep_frames=True)
    assert listed(out) == ["ann/a 24", "bob/a 22"] and "replaced" in str(summary)
    assert set(images(out).values()) > set(before.values())


def test_a_moved_copied_or_renamed_source_is_not_listed_twice(monday, tuesday, out):
    assert prepare(monday.rename(tuesday), out, keep_frames=True).reused == 2
    shutil.copytree(tuesday, monday, copy_function=shutil.copyfile)
    prepare(monday, out)
    (monday / "bob").rename(monday / "rob")
    prepare(monday, out)
    assert listed(out) == ["ann/a 20", "rob/a 22"] and len(images(out)) == 2
    prepare(monday, out, pattern="{subject}/{shoes}", size=32)
    assert [row["shoes"] for row in rows(out)] == ["a", "a"] and len(images(out)) == 2


def as_format_1(source, out, **options):
    """Prepares `source`, and rewrites the records as the first release wrote them."""
    prepare(source, out, **options)
    for file in list((out / ".prepared").glob("*.json")):
        record = json.loads(file.read_text())
        folder = source / os.path.relpath(record.pop("origin"), source.resolve())
        del record["content"], record["by_shape"], record["method"]
        frames = sorted(folder.iterdir())
        key = [
            2,
            [64, False, None],
            folder.relative_to(source).as_posix(),
            {column: record["geis"][0][column] for column in ("subject", "sequence")},
            [frame.name for frame in frames],
            [[frame.stat().st_size, frame.stat().st_mtime_ns] for frame in frames],
        ]
        file.unlink()
        name = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:24]
        file.with_stem(name).write_text(json.dumps(record))
    (out / ".prepared/format").write_text("1\n")


def test_a_folder_of_format_1_is_aligned_anew_and_never_mixed(source, tuesday, out):
    walk(source / "ann/a", 20)
    walk(source / "bob/a", 22)
    as_format_1(source, out)
    write_png(out / "gei/ann/a.png", np.roll(read_grey(out / "gei/ann/a.png"), 1))
    before = contents(out)
    walk(tuesday / "cy/a", 24)
    with pytest.raises(InputError, match=r"aligned in another way.*new folder"):
        prepare(tuesday, out)
    assert contents(out) == before and len(load(out).table) == 2
    walk(source / "bob/a", 26)
    summary = prepare(source, out)
    assert (summary.reused, summary.set_aside) == (0, 2)
    assert set(images(out / "replaced").values()) < set(before.values())
    assert prepare(tuesday, out).kept == 2
    assert sorted(listed(out)) == ["ann/a 20", "bob/a 26", "cy/a 24"]


def test_wrong_subjects_of_format_1_are_put_right(source, out):
    walk(source / "Silhouette_090-00/00001", 20)
    walk(source / "Silhouette_090-01/00001", 22)
    as_format_1(source, out, pattern="{subject}/{sequence}")
    prepare(source, out)
    assert listed(out) == ["00001/00 20", "00001/01 22"] and len(images(out / "gei")) == 2
