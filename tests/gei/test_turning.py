"""Walks whose frames are aligned already, so that motion gives no direction."""

import cv2
import numpy as np
import pytest

from gaitray.data.walker import Body
from gaitray.gei import prepare
from gaitray.gei.cycle import find_cycle
from tests.gei.scenes import contents, image, likeness, pose, rows, write_frames


def from_behind(head, period=24, count=60):
    """The legs part once a cycle, to the left. The head's offset sways a judge of one GEI."""
    frames = np.zeros((count, 64, 64), np.uint8)
    for t, frame in enumerate(frames):
        swing = round(5 + 5 * np.sin(2 * np.pi * t / period))
        frame[:10, 28 + head : 36 + head] = frame[10:36, 22:42] = frame[36:, 30:37] = 255
        cv2.line(frame, (30, 36), (31 - swing, 63 - swing // 2), 255, 4)
    return frames


def add(source, walk, head):
    write_frames(source / f"001/{walk}/144", from_behind(head))


def as_filmed(out):
    """For each GEI and its first kept frame, whether the swinging leg is still on the left."""
    firsts = [row for row in rows(out, "frames.csv") if row["frame"] == "7"]
    legs = [image(out, row)[48:].any(axis=0).nonzero()[0] for row in rows(out) + firsts]
    return [bool(32 - columns[0] > columns[-1] - 31) for columns in legs]


def test_a_doubtful_walk_is_turned_as_the_others_of_its_camera(source, out):
    for walk, head in ("bg-01", 0), ("nm-01", -2), ("nm-02", -3):
        add(source, walk, head)
    prepare(source, out, keep_frames=True)
    assert as_filmed(out) == [True] * 6


@pytest.mark.parametrize("second", ["source", "other"])
def test_later_walks_are_turned_as_the_earlier_ones(source, out, tmp_path, second):
    add(source, "bg-01", 2)
    prepare(source, out, keep_frames=True)
    before = contents(out)
    assert as_filmed(out) == [False] * 2
    for walk, head in ("nm-01", -2), ("nm-02", -3), ("nm-03", -4):
        add(tmp_path / second, walk, head)
    prepare(tmp_path / second, out, keep_frames=True)
    assert as_filmed(out) == [second == "source"] * 8
    if second == "source":
        prepare(source, tmp_path / "fresh", keep_frames=True)
        assert contents(out) == contents(tmp_path / "fresh")
    else:
        assert all(contents(out)[path] == before[path] for path in before if path.suffix == ".png")


def test_side_views_that_go_both_ways_all_face_left(source, out):
    for number, step in enumerate([1, -1, 1, -1, -1]):
        frames = [pose(t / (22 + number), 64)[:, ::step] for t in range(40)]
        write_frames(source / f"001/nm-0{number}/090", frames)
    prepare(source, out)
    assert "".join(row["direction"][0] for row in rows(out)) == "lrlrr"
    assert all(likeness(image(out, row)) > 0.88 for row in rows(out))


@pytest.mark.parametrize("course", ["on the spot", "across"])
@pytest.mark.parametrize("period", [18, 24, 31])
def test_legs_that_part_once_a_cycle_do_not_double_it(course, period):
    frames = from_behind(0, period, 90)
    assert find_cycle(np.arange(90), frames, course) == pytest.approx(period, abs=1)


@pytest.mark.parametrize("stride", [0.3, 0.5])
def test_short_steps_seen_from_the_side_do_not_halve_it(stride):
    frames = np.array([pose(t / 24, 64, Body(stride=stride)) for t in range(60)])
    assert find_cycle(np.arange(60), frames, "across") == pytest.approx(24, abs=1)
