import cv2
import numpy as np
import pandas as pd
import pytest

from gaitray.data import load, select
from gaitray.errors import InputError

WALKS = [(s, w, v) for s in ("001", "002") for w in ("bg-01", "nm-02") for v in ("036", "090")]


@pytest.fixture
def casia(folder):
    return folder(*(f"{s}/{w}/{v}.png" for s, w, v in WALKS))


@pytest.mark.parametrize(
    "form",
    [
        "{0}/{1}/{0}-{1}-{2}.png",
        "{0}/{1}/{2}.png",
        "{0}-{1}-{2}.png",
        "步态 data/GEI/{0}/{1}/{2}.PNG",
    ],
)
def test_casia_b_layouts_give_the_same_data(form, folder, write, geis):
    for clutter in (".DS_Store", "._090.png", "__MACOSX/001/nm-01/090.png", "Thumbs.db"):
        write(f"gei/{clutter}", b"junk")
    data = load(folder(*(form.format(*walk) for walk in WALKS)))
    assert data.table.drop(columns="digest").to_dict("records") == [
        {"sample": f"{s}/{w}/{v}", "subject": s, "condition": w[:2], "sequence": w, "view": v}
        for s, w, v in WALKS
    ]
    assert np.array_equal(data.images, geis[:8]) and data.left_out.empty


@pytest.mark.parametrize("wrapper", ["", "a/b/"])
def test_a_folder_for_each_subject(wrapper, folder):
    names = ["Анна/walk 1.png", "Анна/day/2.png", "NA/x.png", "NA/x.bmp", "overview.png"]
    data = load(folder(*(wrapper + name for name in names)))
    assert data.table["subject"].tolist() == ["NA", "NA", "Анна", "Анна"]
    assert data.table["sample"].is_unique and data.table["sample"][3] == "Анна/walk 1"
    assert data.left_out["item"].tolist() == [f"{wrapper}overview.png"]


def test_oulp_age_keeps_its_proportions(tmp_path, write, geis):
    tall = [cv2.resize(gei, (128, 128))[:, 20:108] for gei in geis[:2]]
    write("GEI/00000123.png", tall[0])
    write("GEI/00000124.png", tall[1])
    data = load(tmp_path, labels=write("l.csv", "ID,Age,Gender\n123,2,M\n124,90,F"), size=128)
    assert np.array_equal(data.images, np.pad(tall, ((0, 0), (0, 0), (20, 20))))
    assert data.table[["subject", "age", "gender"]].to_numpy().tolist() == [
        ["00000123", "child", "male"],
        ["00000124", "senior", "female"],
    ]
    assert data.left_out.empty


def test_mixed_sizes(tmp_path, write, geis):
    write("a/1.png", geis[0].repeat(3, 0).repeat(3, 1))
    write("b/1.png", geis[1])
    assert np.array_equal(load(tmp_path).images, geis[:2])


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["ana_1.png", "ana_2.png"], "do not say whose"),
        (["8/a.png", "008/a.png"], "would merge"),
        (["P8/a.png", "P_08/a.png"], "would merge"),
        (["002/nm-01/001-nm-01-090.png"], "named for subject 001 .* folder of 002"),
        (["001/nm-01/090.png", "001/nm-01/090.jpg"], "090.jpg and .*090.png are the same walk"),
    ],
)
def test_names_that_leave_the_subject_in_doubt(names, message, folder):
    with pytest.raises(InputError, match=message):
        load(folder(*names))


@pytest.mark.parametrize(
    "form",
    ["001/nm-01/090/001-nm-01-090-{:03}.png", "fyc/00_1/fyc-00_1-{:03}.png", "{}/a.jpg", "{}.png"],
)
@pytest.mark.parametrize("size", [256, 100])
def test_frames_are_sent_to_prepare(form, size, tmp_path, write, geis):
    for number in range(3):
        mask = (cv2.resize(geis[number], (256, 256)) > 60) * np.uint8(255)
        write(form.format(number), cv2.resize(mask, (size, size), interpolation=cv2.INTER_AREA))
    with pytest.raises(InputError, match=r"3 single silhouette frames.*gaitray prepare"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("a/walk.mp4", "", r"1 \.mp4.*gaitray prepare"),
        ("a/walk.mp4", "a/walk.mp4", r"one \.mp4 file.*gaitray prepare"),
        ("gei.zip", "", r"1 \.zip.*unpack"),
        (".DS_Store", "", "no files"),
        ("1.png", "", r"none of its 1 images.*1\.png is cut short"),
        ("1.png", "absent", "absent: no such folder"),
    ],
)
def test_nothing_usable(name, given, message, tmp_path, write):
    write(name, b"junk")
    with pytest.raises(InputError, match=message):
        load(tmp_path / given)


def test_what_cannot_be_used_is_listed_and_the_rest_loaded(casia, write, geis):
    write("gei/001/nm-01/090.png", (casia / "001/nm-02/090.png").read_bytes()[:200])
    write("gei/001/nm-03/090.png", np.zeros_like(geis[0]))
    write("gei/002/nm-03/090.png", np.zeros_like(geis[0]))
    write("gei/002/nm-04/090.png", geis[0, 30:32])
    write("gei/002/mean.png", geis[20])
    (casia / "003").mkdir()
    data = load(casia)
    assert np.array_equal(data.images, geis[:8]) and len(data.table) == 8
    assert dict(data.left_out.to_numpy()) == {
        "001/nm-01/090.png": "is cut short or is not an image; copy it again",
        "001/nm-03/090.png": "is blank",
        "002/nm-03/090.png": "is blank",
        "002/nm-04/090.png": "is 64x2, too narrow a strip for a GEI",
        "002/mean.png": "is not named or placed as the other images are",
        "003/": "is an empty folder",
    }


@pytest.mark.parametrize("step", [1, -1])
def test_one_image_under_two_subjects_even_if_mirrored(step, casia, write, geis):
    write("gei/002/nm-05/090.bmp", geis[1, :, ::step])
    with pytest.raises(InputError, match=r"001/bg-01/090\.png.*002/nm-05/090\.bmp.*leak"):
        load(casia)


@pytest.mark.parametrize("view", ["036", "36", "36.0"])
def test_where_matches_numbers_however_typed_and_comes_before_decoding(view, casia, write, geis):
    write("gei/001/nm-01/090.png", b"broken")
    labels = write("l.csv", "id,sex\n1,M\n2,F")
    where = {"View": [view], "Sex": ["F"]}
    data = load(casia, labels=labels, where=where)
    assert np.array_equal(data.images, geis[[4, 6]])
    assert data.left_out.empty and data.filtered_out == 7
    later = select(load(casia, labels=labels), where)
    pd.testing.assert_frame_equal(later.table, data.table)
    assert np.array_equal(later.images, data.images)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"view": ["90", "30"]}, "view '30'.*036, 090"),
        ({"veiw": ["90"]}, "Did you mean 'view'"),
        ({"condition": ["bg"], "sequence": ["nm-02"]}, "sequence: bg-01$"),
    ],
)
def test_a_filter_that_matches_nothing_lists_what_there_is(where, message, casia):
    with pytest.raises(InputError, match=message):
        load(casia, where=where)


def test_more_pixels_than_the_limit(casia):
    with pytest.raises(InputError, match="limit of 16 GB"):
        load(casia, size=100_000)


def test_real_silhouettes_and_videos_are_sent_to_prepare(real_data):
    for name in ("casia-a-silhouettes", "kth-walking"):
        with pytest.raises(InputError, match="gaitray prepare"):
            load(real_data / name)
