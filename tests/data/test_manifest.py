import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitray.data import load
from gaitray.data.tables import read_table
from gaitray.errors import InputError
from gaitray.files import write_csv


@pytest.fixture
def root(folder):
    return folder("x/1.png", "x/2.png", "x/e\u0301.png")


def test_a_manifest_from_windows_is_found_in_its_folder(root, write, geis):
    text = "File name;ID;Sex\r\nx\\2.png;NA;\r\n.\\x\\1.png;NA;F\r\nx\\é.png;008;M\r\n"
    manifest = write("gei/manifest.csv", text)
    for given_path in (manifest, root, root.parent):
        data = load(given_path)
        assert np.array_equal(data.images, geis[[2, 0, 1]])  # in the order of their subjects
        assert data.table["subject"].tolist() == ["008", "NA", "NA"]
        assert data.table["gender"].tolist() == ["male", "female", "female"]


def test_samples_are_named_apart_from_where_the_data_lies(root, write):
    for prefix in (root, "../gei"):
        text = f"path,subject,sample\n{prefix}/x/1.png,a,7\n{prefix}/x/2.png,b,7"
        table = load(write("lists/m.csv", text)).table
        assert table["sample"].tolist() == ["1", "2"] and table["own_sample"].tolist() == ["7", "7"]


def test_rows_that_cannot_be_used_are_listed(root, write):
    text = "path,subject\nx/1.png,a\nx/1.png,a\nx/2.png,\n,b\nx/gone.png,b"
    data = load(write("gei/m.csv", text))
    assert data.table["sample"].tolist() == ["x/1"]
    assert dict(data.left_out.to_numpy()) == {
        "m.csv, row 3": "repeats an earlier row",
        "m.csv, row 4": "has no subject",
        "m.csv, row 5": "has no path",
        "x/gone.png": "cannot be opened (No such file or directory)",
    }


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("x/1.png,a,M\nx/1.png,b,M", "rows 2 and 3: x/1.png is listed twice"),
        ("x/1.png,8,M\nx/2.png,008,M", "'8' and '008' would merge"),
        ("x/1.png,a,M\nx/2.png,a,F", "two values of gender"),
        ("", "no row has both"),
    ],
)
def test_a_doubtful_manifest_is_refused(rows, message, root, write):
    with pytest.raises(InputError, match=message):
        load(write("gei/m.csv", f"path,subject,gender\n{rows}"))


def test_a_label_table_fills_a_manifest(root, write):
    manifest = write("gei/m.csv", "path,subject,sex\nx/1.png,a,M\nx/2.png,b,")
    data = load(manifest, labels=write("l.csv", "id,gender\nA,male\nB,F"))
    assert data.table["gender"].tolist() == ["male", "female"]


def test_frames_load_as_they_are_only_with_a_frame_column(write, geis):
    frames = (geis[:2, :, ::-1] > 60) * np.uint8(255)
    write("1.png", frames[0])
    write("2.png", frames[1])
    data = load(write("frames.csv", "path,subject,frame\n1.png,a,1\n2.png,a,2"))
    assert np.array_equal(data.images, frames)
    with pytest.raises(InputError, match="`frame` column"):
        load(write("m.csv", "path,subject\n1.png,a\n2.png,a"))


@given(st.lists(st.text("=+-@',;\"|é1N", min_size=1), min_size=1))
def test_a_written_table_reads_back(tmp_path_factory, subjects):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_csv(path, pd.DataFrame({"path": "a.png", "subject": subjects}))
    assert read_table(path, ("path", "subject"))["subject"].tolist() == subjects
