"""`prepare --frames`, and reading what it kept."""

import numpy as np
import pytest

from gaitray.data import check, load, select
from gaitray.data.generated import generate
from gaitray.data.walker import Body
from gaitray.errors import InputError
from gaitray.gei import prepare
from gaitray.gei.figures import find_figures
from tests.gei.scenes import in_view, likeness, place, reasons, rows, write_frames


@pytest.fixture
def prepared(source, out):
    write_frames(source / "ann/a", in_view(20), numbers=set(range(99)) - {9, 10})
    write_frames(source / "=bob, b/a", in_view(26, right=True, body=Body(hair=0.05)))
    write_frames(source / "cy/short", in_view(24, right=True, body=Body(hips=0.09))[:14])
    return prepare(source, out, keep_frames=True)


def test_each_walk_is_one_small_file_that_averages_to_its_gei(prepared, out):
    files = list(out.glob("frames/*/*"))
    assert len(files) == 3 and sum(file.stat().st_size for file in files) < 800 * prepared.frames
    data = load(out, frames=True)
    assert [len(walk.frames) for walk in data.walks] == [98, 73, 14]
    assert data.walks[1].times[7:9].tolist() == [7, 10]
    for walk, gei in zip(data.walks, data.images, strict=True):
        assert np.abs(walk.mean().astype(int) - gei).max() <= 1 and not walk.frames.flags.writeable
    assert load(out, frames=True, size=32, where={"subject": "cy"}).walks[0].frames.shape[1] == 32
    assert not load(out).walks


def test_a_walk_shorter_than_a_cycle_is_kept_only_with_its_frames(prepared, source, out):
    assert prepared.short == 1 and "without a whole gait cycle" in str(prepared)
    data = load(out, frames=True)
    assert data.walks[2].cycle == 0 and likeness(data.images[2]) > 0.8
    assert rows(out)[2]["direction"] == "right"
    assert "Walks without a whole gait cycle (kept): 1" in check.summary(check.check(data))
    assert prepare(source, out).geis == 2 and "less than one whole" in str(reasons(out))


def test_frames_csv_gives_the_same_frames_one_by_one(prepared, out, tmp_path):
    walks = load(out, frames=True).walks
    for _ in range(2):
        single = load(out / "frames.csv", cache=tmp_path / "cache")
        assert np.array_equal(single.images, np.concatenate([walk.frames for walk in walks]))
    assert set(single.table["subject"]) == {"=bob, b", "ann", "cy"}


def test_frames_that_were_not_kept_say_what_to_run(prepared, source, out):
    with pytest.raises(InputError, match=r"single frames.*manifest\.csv"):
        load(out / "frames.csv", frames=True)
    with pytest.raises(InputError, match=r"ready-made.*gaitray prepare SOURCE OUT --frames"):
        load(out / "gei", frames=True)
    prepare(source, out)
    with pytest.raises(InputError, match=f'2 of its 2 walks.*prepare SOURCE "{out}" --frames'):
        load(out, frames=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 2}, "newer gaitray"), ({"times": [0]}, "damaged"), (None, "damaged")],
)
def test_a_file_of_another_format_or_a_damaged_one_is_named(prepared, out, change, message):
    file = out / "frames/ann/a.npz"
    if change:
        np.savez(file, **dict(np.load(file)) | change)
    else:
        file.write_bytes(file.read_bytes()[:-500])
    with pytest.raises(InputError, match=f"a.npz: .*{message}"):
        load(out, frames=True)


def test_a_backpack_moves_the_legs_by_less_than_a_pixel():
    plain = place(160, 0.25)
    laden = plain.copy()
    laden[38:62, 160:176] = 255
    legs = [find_figures(mask, 64)[0].image[44:].sum(axis=0) for mask in (plain, laden)]
    before, after = (np.average(np.arange(64), weights=columns) for columns in legs)
    assert abs(after - before) < 1


def test_generated_walkers_have_frames_that_change_no_gei():
    data, plain = generate(32, subjects=6, frames=True), generate(32, subjects=6)
    assert np.array_equal(data.images, plain.images) and data.table.equals(plain.table)
    assert len({len(walk.frames) for walk in data.walks}) > 3
    for walk, gei in zip(data.walks, data.images, strict=True):
        assert np.abs(walk.mean().astype(int) - gei).max() <= 1
    assert select(data, {"sequence": "walk-2"}).walks == data.walks[1::6]
    with pytest.raises(InputError, match="past the limit"):
        generate(subjects=20_000, frames=True)
