"""`load` and `prepare` read the same paths alike."""

import pytest

from gaitray.data import load
from gaitray.errors import InputError
from gaitray.gei.finding import find_sources


@pytest.fixture(params=["load", "prepare"])
def read(request, folder, write, tmp_path):
    """The labels of walks that are GEIs for `load`, and folders of frames for `prepare`."""

    def labels(walks, inside="", **options):
        if request.param == "load":
            table = load(folder(*(f"{walk}.png" for walk in walks)) / inside, **options).table
            return table.drop(columns=["sample", "digest"]).to_dict("records")
        for walk in walks:
            for number in range(8):
                write(f"gei/{walk}/{number:04}.png", b"")
        sources, _ = find_sources(tmp_path / "gei" / inside, tmp_path / "out", **options)
        return sorted((one.labels for one in sources), key=lambda labels: labels["subject"])

    return labels


def subjects(rows):
    return " ".join(row["subject"] for row in rows)


PUBLISHED = {
    "Silhouette_090-00/00001": {"subject": "00001", "sequence": "00", "view": "090"},
    "270-01/10307": {"subject": "10307", "sequence": "01", "view": "270"},
    "Seq01/0000024": {"subject": "0000024", "sequence": "Seq01"},
    "001/fq01": {"subject": "001", "sequence": "fq01", "condition": "fq"},
    "001/cl-02/018": {"subject": "001", "sequence": "cl-02", "condition": "cl", "view": "018"},
    "0000/camid0_videoid2/seq0": {"subject": "0000", "sequence": "camid0_videoid2-seq0"},
    "train/00001/4XPn5Z28": {"subject": "00001", "sequence": "4XPn5Z28"},
}


@pytest.mark.parametrize("walk", PUBLISHED)
@pytest.mark.parametrize("where", ["root", "wrapped", "inside"])
def test_published_layouts_from_any_folder(read, walk, where):
    wrapper = "my data/步态/" * (where == "wrapped")
    inside = walk.rpartition("/")[0] * (where == "inside")
    assert read([wrapper + walk], inside) == [PUBLISHED[walk]]


def test_ou_mvlp_subjects_may_lack_views(read):
    rows = read(["000-00/00001", "000-00/00002", "090-00/00002", "090-01/00003"])
    assert subjects(rows) == "00001 00002 00002 00003"
    assert [row["view"] for row in rows] == ["000", "000", "090", "090"]


def test_samples_keep_the_names_that_their_paths_give(folder):
    root = folder("a/090-00/00001.png", "a/090-00/00002.png", "b/001/fn00.png", "b/002/fb01.png")
    assert load(root / "a").table["sample"].tolist() == ["00001", "00002"]
    assert load(root / "b").table["sample"].tolist() == ["001/fn00", "002/fb01"]


def test_grews_geis_load_from_their_walks_folders(folder):
    root = folder("train/00001/4XPn5Z28/4XPn5Z28_gei.png", "test/gallery/20001/a/a_gei.png")
    assert load(root).table["subject"].tolist() == ["00001", "20001"]


def grid(first, second):
    return [f"{one}/{other}" for one in first.split() for other in second.split()]


AMBIGUOUS = [
    ("cam1 cam2", "ann bob"),
    ("monday tuesday", "1 2"),
    ("000 090", "1 2 3"),
    ("00 01", "00001 00002"),
    ("north south", "ann bob cy"),
    ("north south west", "P01 P02"),
    ("s1 s2", "p01 p02"),
    ("north south", "s01 s02 s03"),
    ("male female", "1 2"),
    ("train test", "001 002"),
    ("session_a session_b", "001 002"),
]


@pytest.mark.parametrize(("first", "second"), AMBIGUOUS)
def test_a_doubtful_subject_needs_the_pattern_that_the_message_shows(read, first, second):
    with pytest.raises(InputError, match=r'--pattern.*"\{session\}/\{subject\}"'):
        read(grid(first, second))
    rows = read(grid(first, second), pattern="{session}/{subject}")
    assert {(row["session"], row["subject"]) for row in rows} == {
        tuple(walk.split("/")) for walk in grid(first, second)
    }
    rows = read(grid(first, second), pattern="{subject}")
    assert set(subjects(rows).split()) == set(first.split())


@pytest.mark.parametrize("first", ["ann bob", "001 002", "P01 P02", "s1 s2", "child1 child2"])
@pytest.mark.parametrize(
    "second", ["walk1 walk2 walk3", "1 2 3", "001 002 003", "a b c", "normal bag coat", "000 090"]
)
def test_a_folder_for_each_subject_needs_no_pattern(read, first, second):
    assert set(subjects(read(grid(first, second))).split()) == set(first.split())


@pytest.mark.parametrize(
    ("wrapper", "inside", "found"), [("", "", 3), ("a/b/", "", 3), ("", "take_side-1", 2)]
)
def test_a_pattern_names_columns(read, wrapper, inside, found):
    walks = ["take_side-1/ann", "take_side-1/bob", "take_front-2/bob"]
    rows = read([wrapper + w for w in walks], inside, pattern="take_{View}-{sequence}\\{ID}")
    assert len(rows) == found and rows[0] == {"subject": "ann", "sequence": "1", "view": "side"}


@pytest.mark.parametrize("cameras", ["cam1", "cam1 cam2"])
def test_levels_below_a_pattern_are_walks(read, cameras):
    walks = grid(" ".join(grid(cameras, "ann bob")), "walk1 walk2")
    rows = read(walks, pattern="{view}/{subject}")
    assert len(rows) == len(walks)
    assert {(row["subject"], row["sequence"]) for row in rows} == {
        (subject, walk) for subject in ("ann", "bob") for walk in ("walk1", "walk2")
    }


def test_what_does_not_fit_a_pattern_is_listed_and_labels_are_tidied(folder):
    data = load(folder("ann_F/1.png", "bob_m/1.png", "cy/1.png"), pattern="{subject}_{sex}/*.png")
    assert data.table["gender"].tolist() == ["female", "male"]
    assert data.left_out["item"].tolist() == ["cy/1.png"]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{view}/{walk}", r"lacks \{subject\}"),
        ("", r"lacks \{subject\}"),
        ("{subject", "brace"),
        ("{subject}{view}", "between its fields"),
        ("{subject}/{path}", "fills in"),
        ("cam{view}/{subject}", "nothing fits.*gei/ann/a"),
    ],
)
def test_a_bad_pattern_is_one_message(read, pattern, message):
    with pytest.raises(InputError, match=message):
        read(["ann/a", "bob/a"], pattern=pattern)
