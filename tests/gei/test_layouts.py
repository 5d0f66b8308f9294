import shutil

import numpy as np
import pytest

from gaitray.errors import InputError
from gaitray.gei import prepare
from gaitray.gei.finding import find_sources
from tests.gei import scenes
from tests.gei.scenes import image, in_view, reasons, rows, write_frames

NM = {"subject": "001", "sequence": "nm-01", "condition": "nm", "view": "090"}
BG = {"subject": "002", "sequence": "bg-02", "condition": "bg", "view": "018"}


def own(*walks):
    return [
        dict(zip(("subject", "sequence", "view"), walk.split(), strict=False)) for walk in walks
    ]


LAYOUTS = [
    (["001/nm-01/090/001-nm-01-090-{}.png", "002/bg-02/018/{}.png"], [NM, BG]),
    (["001-nm-01-090-{}.png", "002-bg-02-018-{}.png"], [NM, BG]),
    (["001-nm-01-090.avi", "002-bg-02-018.avi"], [NM, BG]),
    (["fyc/00_1/fyc-00_1-{}.png", "fyc/90_2/{}.png"], own("fyc 00_1 090", "fyc 90_2 000")),
    (["00001/00/015/{}.png", "00001/01/015/{}.png"], own("00001 00 015", "00001 01 015")),
    (["ann/w1/{}.png", "ann/w2/{}.png"], own("ann w1", "ann w2")),
    (["ann/walk.mp4", "bob/mon/walk.MOV"], own("ann walk", "bob mon-walk")),
    (["person01_walking_d1_uncomp.avi"], own("person01 walking_d1")),
]


def touch(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        for number in range(10):
            (root / name.format(number)).touch()


@pytest.mark.parametrize("wrapper", ["", "my data/步态/"])
@pytest.mark.parametrize(("names", "labels"), LAYOUTS)
def test_layouts(source, out, names, labels, wrapper):
    touch(source / wrapper, [*names, ".DS_Store", "__MACOSX/a/{}.png", "Thumbs.db", "._x.png"])
    sources, left_out = find_sources(source, out)
    assert [one.labels for one in sources] == labels and not left_out


@pytest.mark.parametrize(
    ("names", "subjects"),
    [
        ("ann_1 ann_2 bob_1", "ann ann bob"),
        ("subject_01_a subject_01_b subject_02_a", "subject_01 subject_01 subject_02"),
        ("ann bob", "ann bob"),
        ("Ann_1 ann-2 bob_1", "Ann Ann bob"),
        ("Gait_ann_1 gait-bob_1 gait_cy_1", "Gait_ann gait-bob gait_cy"),
        ("P01_a P01walk1 P02-a p1-2", "P01 P01 P02 P01"),
        (
            "day1_subject_01 day1_subject_02 day2_Subject1 test",
            "subject_01 subject_02 subject_01 test",
        ),
        ("2024-03-05_ann 2024-03-05_bob 2024-03-06_ann", "ann bob ann"),
        ("ann_p1 ann_p2 david1_a", "ann ann david1"),
        ("videos/P01_a videos/P01_b videos/P02_a", "P01 P01 P02"),
        ("videos/ann_1 videos/ann_2 videos/bob_1", "ann ann bob"),
    ],
)
def test_loose_videos_are_grouped_by_name(source, out, names, subjects):
    touch(source, [f"{name}.mp4" for name in names.split()])
    assert [one.labels["subject"] for one in find_sources(source, out)[0]] == subjects.split()


@pytest.mark.parametrize("walk", ["my data/00{}/", "walkers/P0{}/"])
def test_a_wrapping_folder_is_not_the_only_subject(source, out, walk):
    touch(source, [walk.format(number) + "{}.png" for number in (1, 2)])
    assert [one.labels["subject"][1:] for one in find_sources(source, out)[0]] == ["01", "02"]


def test_videos_named_for_the_camera_first_need_a_pattern(source, out):
    touch(source, ["cam1_ann.mp4", "cam1_bob.mp4", "cam2_ann.mp4"])
    with pytest.raises(InputError, match=r"cam1, cam2 may not be people.*--pattern"):
        find_sources(source, out)
    sources, _ = find_sources(source, out, "{session}_{subject}.mp4")
    assert [one.walk for one in sources] == [("ann", "cam1"), ("bob", "cam1"), ("ann", "cam2")]


def test_two_sources_for_one_walk_are_an_error(source, out):
    touch(source, ["ann/walk.mp4", "ann/walk.avi"])
    with pytest.raises(InputError, match=r"ann/walk\.avi and ann/walk\.mp4"):
        prepare(source, out)


def test_nothing_usable_says_what_was_found(source, out):
    with pytest.raises(InputError, match="no such file"):
        prepare(source, out)
    touch(source, ["walks.zip"])
    with pytest.raises(InputError, match=r"walks\.zip.*unpack"):
        prepare(source, out)
    assert not out.exists()


def test_spaces_and_other_scripts_in_paths(source, out):
    write_frames(source / "全部/Zoë K/шаг 1", in_view())
    video = scenes.write_video(source / "v.avi", scenes.film(scenes.crossing()))
    shutil.move(video, source / "全部/Zoë K/шаг 2.AVI")
    touch(source, ["notes.txt", "logo.png"])
    prepare(source, out)
    assert {(row["subject"], row["sequence"]) for row in rows(out)} == {
        ("Zoë K", "шаг 1"),
        ("Zoë K", "шаг 2"),
    }
    assert all(scenes.likeness(image(out, row)) > 0.85 for row in rows(out))
    assert "notes.txt" in reasons(out)


def test_casia_b_keeps_one_gei_a_sequence(source, out):
    write_frames(source / "001/nm-01/090", in_view()[:40] + scenes.blank(40) + in_view())
    prepare(source, out)
    (row,) = rows(out)
    assert row.items() >= NM.items()
    assert "shorter stretch" in reasons(out)["001/nm-01/090, frames 1-40"]


def test_casia_a_views_tell_walking_away_from_towards(source, out):
    growing = [scenes.place(250 - 2 * t, t / 24, tall=60 + t // 3) for t in range(90)]
    write_frames(source / "fyc/45_1", growing)
    write_frames(source / "fyc/45_2", growing[::-1])
    prepare(source, out)
    assert [row["view"] for row in rows(out)] == ["045", "135"]


def test_a_manifest_gives_the_labels_and_they_stay_text(source, out):
    write_frames(source / "e\u0301/frames", in_view())
    scenes.write_video(source / "b.avi", scenes.film(scenes.crossing()))
    listing = source / "walks.csv"
    text = "Walks\r\nFile name;ID;shoes;Pass\r\né\\frames;../../x;=1+1;7\r\n;;\r\nb.avi;NA;\r\n"
    listing.write_text(text, encoding="utf-8-sig")
    prepare(listing, out)
    assert [(row["subject"], row["sequence"], row["shoes"]) for row in rows(out)] == [
        ("../../x", "frames", "'=1+1"),
        ("NA", "b", ""),
    ]
    assert [(row["own_pass"], row["pass"]) for row in rows(out)] == [("7", "1"), ("", "1")]
    assert all((out / row["path"]).resolve().parents[2] == out.resolve() for row in rows(out))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,who\na.mp4,ann\n", "'path' and 'subject'"),
        ("path,subject\nb.mp4,ann\n", "row 2.*b.mp4"),
        ("path,subject\na.mp4,ann\n./a.mp4,bob\n", "same walk"),
        ("", "found: nothing"),
    ],
)
def test_a_bad_manifest_is_one_message(source, out, text, message):
    touch(source, ["a.mp4"])
    (source / "walks.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        prepare(source / "walks.csv", out)


def test_grews_geis_are_not_frames_and_its_probes_have_no_subject(source, out):
    walk = write_frames(source / "train/00001/4XPn5Z28", in_view())
    shutil.copy(walk / "001.png", walk / "4XPn5Z28_gei.png")
    write_frames(source / "test/probe/01DdvEHX", in_view())
    prepare(source, out)
    assert [(row["subject"], row["sequence"]) for row in rows(out)] == [("00001", "4XPn5Z28")]
    assert "not a frame" in reasons(out)["train/00001/4XPn5Z28/4XPn5Z28_gei.png"]
    assert "names no subject" in reasons(out)["test/probe/01DdvEHX"]


def test_gait3ds_frames_each_have_their_own_size(source, out):
    crops = []
    for t in range(60):
        mask = scenes.pose(t / 24, 90 + t)
        columns = mask.any(axis=0).nonzero()[0]
        crops.append(np.pad(mask[:, columns[0] : columns[-1] + 1], (t % 3, t % 4)))
    write_frames(source / "0000/camid0_videoid2/seq0", crops, "human_crop_f{:05}.png")
    prepare(source, out)
    (row,) = rows(out)
    assert row["cycle_frames"] == "24" and scenes.likeness(image(out, row)) > 0.85


def test_a_patterns_other_fields_tell_walks_apart(source, out):
    write_frames(source / "bag/ann/1", in_view())
    write_frames(source / "coat/ann/1", in_view(26))
    prepare(source, out, pattern="{condition}/{subject}/{sequence}/{frame}.png")
    assert [row["path"] for row in rows(out)] == ["gei/ann/1-bag.png", "gei/ann/1-coat.png"]
