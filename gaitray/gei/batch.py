"""Preparing a whole collection, in parallel and resumably."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import cv2
from filelock import FileLock, Timeout

from gaitray.errors import InputError, unknown
from gaitray.gei import state
from gaitray.gei.background import subtract_background
from gaitray.gei.sources import Source
from gaitray.gei.tables import Summary, write_tables
from gaitray.gei.walk import Outcome, Segmenter, prepare_walk

SEGMENTERS = ("background", "deeplab")
SIZES = range(16, 513)
FRAMES_A_WORKER = 4000  # fewer silhouettes are done sooner than a process starts


def prepare(
    source: Path,
    out: Path,
    *,
    pattern: str | None = None,
    size: int = 64,
    segmenter: Literal["background", "deeplab"] = "background",
    weights: Path | None = None,
    keep_frames: bool = False,
    workers: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Summary:
    """Turn videos or silhouette frames into GEIs that face left, listed in `out/manifest.csv`.

    `source` is a folder, one video or a manifest. What an earlier call finished is kept, unless
    its files or the settings have changed. `progress` is told how many videos and silhouette
    folders are done, and of how many. Raises `InputError` if no GEI at all can be made.
    """
    from gaitray.gei.finding import find_sources  # which brings pandas, of no use to workers

    source, out = Path(source).absolute(), Path(out).absolute()
    weights = None if weights is None else Path(weights)
    _check_settings(size, segmenter, weights, workers)
    sources, unread = find_sources(source, out, pattern)
    if not sources:
        found = f" {unread[0][0]} {unread[0][1]}." if unread else ""
        raise InputError(
            f"{source}: no videos or silhouette frames.{found} Give a folder such as "
            "subject/walk.mp4 or subject/walk/001.png, and unpack any archive first."
        )
    if source.is_dir() and source.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{out}: holds the source itself; name a new folder.")
    state.claim(out)
    for_videos = (segmenter, weights and state.stamp(weights))
    records = [
        state.record_path(out, one, (size, keep_frames, for_videos if one.is_video else None))
        for one in sources
    ]
    report = progress or (lambda done, total: None)
    try:
        with FileLock(out / state.FOLDER / "lock", timeout=0):
            segment: Segmenter = subtract_background
            videos = [r for r, one in zip(records, sources, strict=True) if one.is_video]
            if segmenter == "deeplab" and videos:  # first, so that bad weights cost nothing done
                from gaitray.gei.deeplab import DeepLab

                segment, workers = DeepLab(weights), 1  # the network itself uses every core
            # Until the run ends, no table may pass for a complete one.
            for table in "manifest.csv", "frames.csv":
                (out / table).unlink(missing_ok=True)
            done = state.recall(out, records)
            reused = len(done)
            todo = {r: one for r, one in zip(records, sources, strict=True) if r not in done}
            report(reused, len(records))
            for record, outcome in _run(todo, workers, out, size, segment, keep_frames):
                done[record] = outcome
                report(len(done), len(records))
            summary = write_tables(out, [done[record] for record in records], unread, reused)
    except Timeout:
        raise InputError(f"{out}: is being prepared by another process; wait for it.") from None
    if not summary.geis:
        item, reason = done[records[0]].left_out[-1]
        raise InputError(
            f"{source}: no GEI could be made. {item}: {reason}. See {out / 'left_out.csv'}."
        )
    return summary


def _check_settings(size: int, segmenter: str, weights: Path | None, workers: int | None) -> None:
    if segmenter not in SEGMENTERS:
        raise InputError(unknown("segmenter", segmenter, SEGMENTERS))
    if size not in SIZES:
        raise InputError(f"size {size} is outside the limits of {SIZES[0]} to {SIZES[-1]} pixels.")
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}.")
    if weights is not None and segmenter != "deeplab":
        raise InputError(f"{weights}: only DeepLabv3 takes weights; add --segmenter deeplab.")
    if weights is not None and not weights.is_file():
        raise InputError(f"{weights}: no such file.")


def _run(
    todo: dict[Path, Source],
    workers: int | None,
    out: Path,
    size: int,
    segment: Segmenter,
    keep_frames: bool,
) -> Iterator[tuple[Path, Outcome]]:
    # Unlike multiprocessing, joblib never runs the caller's script again in its workers.
    from joblib import Parallel, cpu_count, delayed

    if workers is None:
        work = sum(len(s.frames) / FRAMES_A_WORKER if s.frames else 1 for s in todo.values())
        workers = min(cpu_count(), int(work))
    pool = Parallel(max(min(workers, len(todo)), 1), return_as="generator_unordered")
    job = delayed(_prepare_one)
    return pool(job(*entry, out, size, segment, keep_frames) for entry in todo.items())


def _prepare_one(
    record: Path, source: Source, out: Path, size: int, segment: Segmenter, keep_frames: bool
) -> tuple[Path, Outcome]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # frames are too small for threads to pay
    try:
        outcome = prepare_walk(source, out, size, segment, keep_frames)
    finally:
        cv2.setNumThreads(threads)
    state.save(record, outcome)
    return record, outcome
