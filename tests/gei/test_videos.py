import re
import struct
import tracemalloc

import cv2
import numpy as np
import pytest

from gaitray.errors import InputError
from gaitray.gei import prepare, video
from tests.gei import scenes
from tests.gei.scenes import blank, crossing, film, image, likeness, reasons, rows, write_video

TROUBLES = ["none", "noise", "drift", "removed", "repeated", "black", "second walker", "all"]


def troubled(trouble, period, right):
    masks = crossing(period, right=right)
    every = trouble == "all"
    if every or trouble == "second walker":
        other = crossing(19, right=not right, tall=62, floor=90)
        masks = scenes.together(masks, other, delay=10)
    noise = 10 * (every or trouble == "noise")
    frames = list(film(masks, noise, drift=0.3 * (every or trouble == "drift"), seed=period))
    lost = set(np.random.default_rng(period).choice(len(frames) - 1, len(frames) // 10) + 1)
    if every or trouble == "removed":
        return [frame for t, frame in enumerate(frames) if t not in lost]
    for t in sorted(lost) if trouble in ("repeated", "black") else ():
        frames[t] = frames[t - 1] if trouble == "repeated" else 0 * frames[t]
    return frames


@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize(("period", "right"), [(26, False), (32, True)])
def test_period_direction_and_silhouette(source, out, trouble, period, right):
    write_video(source / "ann/walk.avi", troubled(trouble, period, right))
    prepare(source, out)
    (row,) = rows(out)
    assert abs(int(row["cycle_frames"]) - period) <= 1
    assert row["direction"] == ("right" if right else "left")
    gei = image(out, row)
    assert likeness(gei) > max(0.8, likeness(gei[:, ::-1]))
    reported = any("second person" in reason for reason in reasons(out).values())
    assert reported == (trouble in ("second walker", "all"))


def test_each_pass_gives_a_gei_facing_left(source, out):
    masks = blank(30) + crossing() + blank(60) + crossing(right=True) + crossing()
    write_video(source / "ann/walk.mp4", film(masks, noise=3))
    prepare(source, out)
    assert [(row["sequence"], row["pass"], row["direction"]) for row in rows(out)] == [
        ("walk-pass1", "1", "left"),
        ("walk-pass2", "2", "right"),
        ("walk-pass3", "3", "left"),
    ]
    assert min(likeness(image(out, row)) for row in rows(out)) > 0.85


def test_someone_of_another_height_is_not_taken_for_the_walker(source, out):
    write_video(source / "ann/walk.avi", film(crossing() + blank(30) + crossing(20, tall=52)))
    prepare(source, out)
    assert [row["cycle_frames"] for row in rows(out)] == ["24"]
    assert any("second person" in reason for reason in reasons(out).values())


def test_broken_and_empty_videos_are_listed_and_the_rest_is_done(source, out, capfd):
    whole = write_video(source / "ann/whole.avi", film(crossing())).read_bytes()
    (source / "ann/half.avi").write_bytes(whole[: len(whole) // 2])
    mp4 = write_video(source / "ann/half of.mp4", film(crossing()))
    mp4.write_bytes(mp4.read_bytes()[:5000])
    write_video(source / "ann/nobody.avi", film(blank(60), noise=10, drift=0.3))
    write_video(source / "ann/brief.avi", film(blank(20) + scenes.in_view()[:18] + blank(20)))
    prepare(source, out, workers=1)
    assert [row["sequence"] for row in rows(out)] == ["whole"]
    listed = reasons(out)
    assert "cut short" in listed["ann/half.avi"] and "cut short" in listed["ann/half of.mp4"]
    assert "no walker" in listed["ann/nobody.avi"]
    assert "less than one whole gait cycle" in listed["ann/brief.avi, frames 21-38"]
    assert capfd.readouterr().err == ""


def test_background_subtraction_refuses_a_treadmill(source, out):
    write_video(source / "ann/mill.avi", film(scenes.place(160, t / 24) for t in range(100)))
    with pytest.raises(InputError, match="deeplab"):
        prepare(source, out)


def test_frames_missing_from_the_timestamps_keep_their_numbers(source):
    path = write_video(source / "walk.avi", film(blank(10)))
    data = bytearray(path.read_bytes())
    # AVI marks a dropped frame with an empty chunk. The index goes, so that the chunks are read.
    starts = [
        i for i in range(data.index(b"movi"), data.rindex(b"idx1")) if data[i : i + 4] == b"00dc"
    ]
    data[data.rindex(b"idx1") :] = b""
    data[starts[3] : starts[5]] = b"00dc\0\0\0\0" * 2
    path.write_bytes(data)
    assert [number for number, _ in video.read_video(path)[1]] == [1, 2, 3, 6, 7, 8, 9, 10]


def patched(path, box, skip, form, *values):
    """Rewrites fields of an MP4's box."""
    data = bytearray(path.read_bytes())
    struct.pack_into(form, data, data.rindex(box) + skip, *values)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("turned", [False, True])
def test_frames_are_read_upright_and_with_square_pixels(source, turned):
    marked = np.zeros((120, 320, 3), np.uint8)
    marked[:40, :80] = 255
    stored = cv2.resize(np.rot90(marked) if turned else marked, (60, 320) if turned else (160, 120))
    path = write_video(source / "walk.mp4", [stored] * 2)
    patched(path, b"tkhd", 80, ">I", stored.shape[1] * 2 << 16)  # the width to show
    if turned:
        patched(path, b"tkhd", 44, ">5i", 0, 1 << 16, 0, -1 << 16, 0)
    frame = next(video.read_video(path)[1])[1]
    assert frame.shape == (60, 160, 3) and np.abs(frame - marked[::2, ::2].astype(int)).mean() < 3


def test_a_video_trimmed_without_re_encoding_is_whole(source):
    path = write_video(source / "walk.mp4", film(blank(50)), rate=10)
    patched(path, b"elst", 12, ">II", 4000, 10 * 1024)  # four seconds, after ten frames
    assert [number for number, _ in video.read_video(path)[1]] == list(range(1, 41))


def test_an_mkv_whose_sound_outlasts_its_picture_is_whole_unless_it_is_cut(source):
    path = write_video(source / "walk.mkv", film(blank(50), noise=10))
    data = bytearray(path.read_bytes())
    struct.pack_into(">d", data, data.index(b"\x44\x89\x88") + 3, 5000)  # milliseconds in all
    path.write_bytes(data)
    assert len(list(video.read_video(path)[1])) == 50
    path.write_bytes(data[: len(data) // 2])
    with pytest.raises(InputError, match=r"cut short at frame \d+ of 125"):
        list(video.read_video(path)[1])


def test_damage_is_not_taken_for_trimming(source):
    path = write_video(source / "walk.avi", film(blank(50)))
    data = bytearray(path.read_bytes())
    starts = [found.start() for found in re.finditer(b"\xff\xd8\xff", data)]
    for start in starts[20:]:
        size = struct.unpack_from("<I", data, start - 4)[0]
        data[start : start + size] = bytes(size)
    path.write_bytes(data)
    with pytest.raises(InputError, match="cut short at frame 20 of 50"):
        list(video.read_video(path)[1])


def test_large_frames_are_shrunk_and_huge_ones_refused(source, out, monkeypatch):
    path = write_video(source / "ann.avi", (cv2.resize(f, (1600, 600)) for f in film(blank(2))))
    assert next(video.read_video(path)[1])[1].shape == (480, 1280, 3)
    monkeypatch.setattr(video, "MAX_PIXELS", 900_000)
    with pytest.raises(InputError, match="limit of 900,000 pixels"):
        prepare(path, out)


def test_memory_does_not_grow_with_the_length_of_a_video(source, tmp_path):
    frames = [frame[::2, ::2].copy() for frame in film(crossing() + blank(30))]
    peaks = []
    for run, passes in enumerate([1, 2, 6]):  # the first pays for the imports
        path = write_video(source / f"{run}.avi", frames * passes)
        tracemalloc.start()
        assert prepare(path, tmp_path / str(run), size=32).geis == passes
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.04 * peaks[1]
