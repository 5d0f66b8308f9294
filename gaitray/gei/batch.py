"""Preparing a whole collection, in parallel and resumably."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import cv2
from filelock import FileLock, Timeout

from gaitray.errors import InputError, unknown
from gaitray.gei import state
from gaitray.gei.background import subtract_background
from gaitray.gei.output import OutputFolder
from gaitray.gei.sources import Source
from gaitray.gei.tables import Summary, write_tables
from gaitray.gei.upgrade import upgrade
from gaitray.gei.walk import Segmenter, Settings, SourceRecord, prepare_walk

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

    `source` is a folder, one video or a manifest; `pattern` says where its paths name the subject,
    as in "cam{view}/{subject}". `out` is added to, and only what has changed is made again. `size`
    is a GEI's side in pixels. `segmenter` finds the walker in videos, "deeplab" with the `weights`
    of a file if given. `keep_frames` also keeps each walk's frames. `workers` is the number of
    processes, by default one a core. `progress` is told how many sources are done, and of how many.
    Raises `InputError` if no GEI at all can be made.
    """
    # These bring pandas, which is of no use to workers.
    from gaitray.gei.finding import find_sources
    from gaitray.gei.turning import turn_alike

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
    settings = Settings(size, keep_frames, segmenter, state.stamp(weights) if weights else None)
    keyed = {state.record_key(one, settings.for_source(one)): one for one in sources}
    report = progress or (lambda done, total: None)
    try:
        with FileLock(out / state.FOLDER / "lock", timeout=0):
            segment: Segmenter = subtract_background
            if segmenter == "deeplab" and any(one.is_video for one in sources):
                from gaitray.gei.deeplab import DeepLab

                segment, workers = DeepLab(weights), 1  # the network itself uses every core
            records = state.read(out)
            upgrade(out, records, keyed, settings)
            output = OutputFolder(out, records, keyed)
            output.plan(size)
            reused = len(keyed) - len(output.todo)
            report(reused, len(keyed))
            todo = [(key, one, output.staging(key)) for key, one in output.todo.items()]
            for done, made in enumerate(_run(todo, workers, settings, segment), reused + 1):
                output.add(*made)
                report(done, len(keyed))
            turn_alike(out, records, keyed, size)
            current = [records[key] for key in keyed]
            summary = write_tables(
                out, output.earlier(), current, unread, reused=reused, set_aside=output.set_aside
            )
    except Timeout:
        raise InputError(f"{out}: is being prepared by another process; wait for it.") from None
    if summary.geis == summary.kept:
        item, reason = current[0].left_out[-1]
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
    todo: list[tuple[str, Source, Path]],
    workers: int | None,
    settings: Settings,
    segment: Segmenter,
) -> Iterator[tuple[str, SourceRecord, Path]]:
    # Unlike multiprocessing, joblib never runs the caller's script again in its workers.
    from joblib import Parallel, cpu_count, delayed

    if workers is None:
        work = sum(len(one.frames) / FRAMES_A_WORKER if one.frames else 1 for _, one, _ in todo)
        workers = min(cpu_count(), int(work))
    pool = Parallel(max(min(workers, len(todo)), 1), return_as="generator_unordered")
    return pool(delayed(_prepare_one)(*entry, settings, segment) for entry in todo)


def _prepare_one(
    key: str, source: Source, staging: Path, settings: Settings, segment: Segmenter
) -> tuple[str, SourceRecord, Path]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # frames are too small for threads to pay
    try:
        record = prepare_walk(source, staging, settings.size, segment, settings.keep_frames)
    finally:
        cv2.setNumThreads(threads)
    return key, record, staging
