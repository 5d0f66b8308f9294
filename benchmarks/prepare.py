"""Preparing silhouettes, against merely decoding the same files on the same cores.

    python benchmarks/prepare.py [FOLDER] [--frames N] [--workers N] [--keep-frames]

Without a folder the silhouettes are generated. A folder is linked in as often as `--frames` needs.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import psutil
from joblib import Parallel, cpu_count, delayed

from gaitray.data.walker import Body, silhouette
from gaitray.gei import prepare


def generate(root: Path) -> Path:
    """Walks of CASIA-B's frame size, with ragged outlines."""
    rng = np.random.default_rng(0)
    for walk, period in enumerate(range(22, 32)):
        (root / "walker" / f"walk{walk}").mkdir(parents=True)
        for number in range(65):
            frame = np.zeros((240, 320), np.uint8)
            left = 195 - 3 * number
            body = cv2.blur(silhouette(Body(), number / period, 120), (3, 3))
            frame[70:190, left : left + 120] = 255 * (body > rng.integers(40, 215, body.shape))
            cv2.imwrite(str(root / "walker" / f"walk{walk}" / f"{number:03}.png"), frame)
    return root


def listing(root: Path) -> list[list[str]]:
    walks = os.walk(root, followlinks=True)
    found = (
        [f"{top}/{name}" for name in names if name.endswith(".png")] for top, _, names in walks
    )
    return [files for files in found if files]


def repeat(original: Path, root: Path, frames: int) -> int:
    """Each copy of a subject's folder becomes a new subject. Returns the number of frames."""
    count = sum(map(len, listing(original)))
    copies = -(-frames // count)
    for copy in range(copies):
        for path in map(Path, (file for files in listing(original) for file in files)):
            link = root / f"{copy}{path.relative_to(original)}"
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path.absolute())
    return copies * count


def decode(files: list[str]) -> None:
    for file in files:
        cv2.imread(file, cv2.IMREAD_GRAYSCALE)


def clocks() -> np.ndarray:
    """Wall time, and the CPU time of this process and its workers."""
    workers = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
    return np.array([time.perf_counter(), time.process_time() + workers])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--frames", type=int, default=30_000)
    parser.add_argument("--workers", type=int, default=cpu_count())
    parser.add_argument("--keep-frames", action="store_true", help="time `prepare --frames`")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        frames = repeat(args.folder or generate(root / "generated"), root / "in", args.frames)
        rounds = []
        for attempt in range(4):
            start = clocks()
            Parallel(args.workers)(map(delayed(decode), listing(root / "in")))
            between = clocks()
            out = root / f"out{attempt}"
            summary = prepare(root / "in", out, workers=args.workers, keep_frames=args.keep_frames)
            rounds.append([between - start, clocks() - between])
        kept = sum(file.stat().st_blocks * 512 for file in out.glob("frames/*/*"))
    # The first round starts the workers and pays for the imports.
    decoding, preparing = np.median(rounds[1:], axis=0)
    kind = "real" if args.folder else "generated"
    print(f"{frames:,} {kind} frames, {summary.geis:,} GEIs, {args.workers} workers; median of 3")
    if kept:
        print(f"kept frames: {kept / 1e6:.0f} MB of disk for {summary.frames:,}")
    for clock, floor, taken in zip(("wall", "CPU"), decoding, preparing, strict=True):
        print(f"{clock}: decode {floor:.2f} s, prepare {taken:.2f} s, ratio {taken / floor:.2f}")


if __name__ == "__main__":
    main()
