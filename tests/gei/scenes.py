"""Generated walks whose period, direction and silhouette are known."""

import csv
from functools import cache

import cv2
import numpy as np

from gaitray.data.walker import Body, silhouette

WIDTH, HEIGHT, TALL = 320, 120, 80
ADULT = Body()


@cache
def pose(phase, tall=TALL, body=ADULT):
    return silhouette(body, phase, tall)


def place(x, phase, *, right=False, tall=TALL, floor=105, body=ADULT):
    """A frame with the walker's centre at column `x`."""
    figure = pose(round(phase % 1, 4), tall, body)[:, :: -1 if right else 1]
    shift = np.float32([[1, 0, x - tall / 2], [0, 1, floor - tall]])
    return (cv2.warpAffine(figure, shift, (WIDTH, HEIGHT)) > 127) * np.uint8(255)


def crossing(period=24, *, right=False, start=-30, stop=WIDTH + 30, tall=TALL, **more):
    """Masks of one pass, at 0.8 body heights a cycle. By default it starts and ends out of view."""
    xs = np.arange(start, stop, 0.8 * tall / period)
    return [
        place(x if right else WIDTH - x, t / period, right=right, tall=tall, **more)
        for t, x in enumerate(xs)
    ]


def in_view(period=24, **more):
    return crossing(period, start=40, stop=WIDTH - 40, **more)


def blank(count):
    return [np.zeros((HEIGHT, WIDTH), np.uint8)] * count


def together(masks, others, delay=0):
    others = blank(delay) + others + blank(len(masks))
    return [mask | other for mask, other in zip(masks, others, strict=False)]


def true_gei():
    return np.mean([pose(t / 24, 64) for t in range(24)], axis=0)


def likeness(gei):
    """Intersection over union with the mean of the silhouettes that were drawn."""
    return np.minimum(gei, true_gei()).sum() / np.maximum(gei, true_gei()).sum()


def write_frames(folder, masks, name="{:03}.png", numbers=None):
    folder.mkdir(parents=True, exist_ok=True)
    for number, mask in enumerate(masks, 1):
        if numbers is None or number in numbers:
            (folder / name.format(number)).write_bytes(cv2.imencode(".png", mask)[1])
    return folder


def film(masks, noise=0, drift=0, seed=0):
    """A dark walker before a mottled wall."""
    rng = np.random.default_rng(seed)
    wall = cv2.resize(rng.uniform(120, 170, (12, 32, 3)).astype("f"), (WIDTH, HEIGHT))
    grain = noise * rng.standard_normal((2 * HEIGHT, WIDTH, 1), "f")
    for t, mask in enumerate(masks):
        scene = wall.copy()
        scene[mask > 0] = (70, 50, 45)
        light = np.float32(1 + drift * np.sin(t / 20))
        yield cv2.convertScaleAbs(scene * light + grain[rng.integers(HEIGHT) :][:HEIGHT])


def write_video(path, frames, rate=25):
    path.parent.mkdir(parents=True, exist_ok=True)
    codec = cv2.VideoWriter.fourcc(*("MJPG" if path.suffix == ".avi" else "mp4v"))
    writer = None
    for frame in frames:
        writer = writer or cv2.VideoWriter(str(path), codec, rate, frame.shape[1::-1])
        writer.write(frame)
    writer.release()
    return path


def rows(out, name="manifest.csv"):
    with (out / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def image(out, row):
    if "frame" in row:
        with np.load(out / row["path"]) as walk:
            return walk["frames"][walk["numbers"].tolist().index(int(row["frame"]))]
    return cv2.imdecode(np.fromfile(out / row["path"], np.uint8), cv2.IMREAD_UNCHANGED)


def reasons(out):
    return {row["item"]: row["reason"] for row in rows(out, "left_out.csv")}


def contents(out):
    files = [*out.rglob("*.png"), *out.rglob("*.npz"), *out.glob("*.csv")]
    return {path.relative_to(out): path.read_bytes() for path in files}
