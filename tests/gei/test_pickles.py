import os
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitray.data import load
from gaitray.errors import InputError
from gaitray.gei import pickles, prepare
from tests.gei.scenes import image, pose, reasons, rows, write_frames

FRAMES = np.array([pose(t / 24, 64) for t in range(60)])


def saved(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("walk", "frames"), [("001/nm-01/090", FRAMES), ("00001/00/015", FRAMES[..., 10:54])]
)
def test_opengaits_pickles_give_what_their_frames_give(source, out, tmp_path, walk, frames):
    saved(source / walk / f"{walk[-3:]}.pkl", pickle.dumps(frames))
    prepare(source, out)
    prepare(write_frames(tmp_path / "raw" / walk, frames).parents[2], tmp_path / "clean")
    assert rows(out) == rows(tmp_path / "clean")
    assert (image(out, rows(out)[0]) == image(tmp_path / "clean", rows(out)[0])).all()
    with pytest.raises(InputError, match=r"1 \.pkl.*gaitray prepare \""):
        load(source)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize("dtype", ["u1", "?", ">f4", "<i8"])
@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
def test_every_protocol_type_and_order(tmp_path, protocol, dtype, axes):
    array = np.arange(0, 240, 10).reshape(2, 3, 4).astype(dtype).transpose(axes)
    data = pickle.dumps(array, protocol)
    assert np.array_equal(pickles.read_array(saved(tmp_path / "a.pkl", data)), array)
    if protocol < 4:  # later ones give each name's length
        numpy_1 = data.replace(b"numpy._core", b"numpy.core")
        assert np.array_equal(pickles.read_array(saved(tmp_path / "a.pkl", numpy_1)), array)


def test_anything_else_is_left_out_and_no_code_runs(source, out, tmp_path):
    class Runs:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    others = [Runs(), np.array([Runs()]), np.array([[[1]]], object), np.array([[["a"]]]), [FRAMES]]
    files = [*map(pickle.dumps, others), pickle.dumps(FRAMES)[:999], b"Nr\xff\xff\xff\x7f."]
    for number, data in enumerate(files):
        saved(source / f"ann/walk{number}.pkl", data)
    saved(source / "ann/flat.pkl", pickle.dumps(FRAMES[0]))
    saved(source / "ann/good.pkl", pickle.dumps(FRAMES))
    prepare(source, out)
    assert [row["sequence"] for row in rows(out)] == ["good"] and not (tmp_path / "ran").exists()
    assert sum("other than one NumPy array" in why for why in reasons(out).values()) == len(files)
    assert "shaped (64, 64)" in reasons(out)["ann/flat.pkl"]


def test_a_large_pickle_is_refused_unread(tmp_path):
    os.truncate(saved(tmp_path / "a.pkl", b""), pickles.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 200 MB"):
        pickles.read_array(tmp_path / "a.pkl")


@given(st.integers(0, 5), st.integers(0, 120), st.integers(0, 255))
def test_a_damaged_pickle_gives_numbers_or_a_reason(tmp_path_factory, protocol, at, byte):
    data = bytearray(pickle.dumps(np.ones((2, 2, 2), np.uint8), protocol))
    data[at] = byte
    try:
        array = pickles.read_array(saved(tmp_path_factory.getbasetemp() / "damaged.pkl", data))
    except InputError as error:
        assert "one NumPy array" in str(error)
    else:
        assert array.dtype.kind in "biuf"
