"""One video or folder of silhouettes, from its files to its GEIs."""

import hashlib
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from gaitray.gei.background import subtract_background
from gaitray.gei.figures import Figure, find_figures
from gaitray.gei.passes import Pass, split_passes
from gaitray.gei.silhouettes import read_pickled, read_silhouettes
from gaitray.gei.sources import LeftOut, Source
from gaitray.gei.tracks import follow
from gaitray.gei.video import Frames, UnusableSourceError, read_video
from gaitray.images import write_png
from gaitray.images.walk_files import frames_path, write_walk

Segmenter = Callable[[Frames, float], Frames]
Row = dict[str, str | int]
USUAL_RATE = 25  # assumed of silhouettes, only to judge when a walker has gone
_ONE_WALK = ("casia-a", "casia-b", "casia-c", "ou-mvlp", "oulp")  # a sequence is a single pass
_NO_WALKER = "shows no walker, or too few frames of one for a gait cycle"
_NO_CYCLE = "holds less than one whole gait cycle in full view"
_NOT_CROSSING = (
    "does not cross the view, as background subtraction needs; "
    "for a treadmill or a frontal walk use --segmenter deeplab"
)


class Settings(NamedTuple):
    size: int
    keep_frames: bool
    segmenter: str
    weights: tuple[int, int] | None  # the stamp of their file

    def for_source(self, source: Source) -> object:
        return self.size, self.keep_frames, self[2:] if source.is_video else None


@dataclass
class SourceRecord:
    geis: list[Row] = field(default_factory=list)
    frames: list[list[int]] = field(default_factory=list)  # the numbers of those kept, a GEI
    left_out: LeftOut = field(default_factory=list)
    thinned: LeftOut = field(default_factory=list)  # one line for all its single frames
    dropped_frames: int = 0
    by_shape: list[str] = field(default_factory=list)  # GEIs whose motion gave no direction
    origin: str = ""  # this and `content` are the source's
    content: str = ""
    method: int = 0  # its `state.METHOD`; 0 in format 1

    def images(self, index: int) -> list[str]:
        """List the paths of one GEI and its kept frames."""
        gei, numbers = str(self.geis[index]["path"]), self.frames[index]
        file = str(frames_path(gei))
        if not self.method:  # format 1 kept an image for each frame
            return [gei, *(f"{file.rpartition('.')[0]}/{number:04}.png" for number in numbers)]
        return [gei, file] if numbers else [gei]


def gei_stem(source: Source) -> str:
    """Name a source's GEIs, up to the number of the pass and the suffix."""
    return "/".join(["gei", *map(_file_name, source.walk)])


def prepare_walk(
    source: Source, out: Path, size: int, segment: Segmenter, keep_frames: bool
) -> SourceRecord:
    bad_files: LeftOut = []
    out.mkdir(parents=True, exist_ok=True)
    # Who the walker is shows only at the end; till then the frames wait on disk.
    with tempfile.SpooledTemporaryFile(max_size=2**22, dir=str(out)) as spool:
        try:
            if source.is_video:
                rate, video = read_video(source.path)
                spacing, masks = 1, segment(video, rate)
            elif source.frames is None:
                rate, spacing, masks = USUAL_RATE, 1, read_pickled(source.path)
            else:
                rate = USUAL_RATE
                spacing, masks = read_silhouettes(source.path, source.frames, bad_files)
            passes, blank = _find_passes(masks, rate, size, spool if keep_frames else None)
        except UnusableSourceError as error:
            return SourceRecord(left_out=[(source.item, str(error))])

        record = SourceRecord(left_out=[(f"{source.item}/{name}", why) for name, why in bad_files])
        if not passes:
            record.left_out.append((source.item, _NO_WALKER))
        kept = []
        subtracted = source.is_video and segment is subtract_background
        verdicts = _judge(list(passes), source.layout in _ONE_WALK, subtracted)
        for found, reason in _keep_short(verdicts) if keep_frames else verdicts:
            if reason:
                place = f"frames {found.first * spacing}-{found.last * spacing}"
                record.left_out.append((f"{source.item}, {place}", reason))
            else:
                kept.append(found)
        for index, found in enumerate(kept, 1):
            row = _describe(source, found, index, len(kept), spacing)
            assert found.gei is not None and found.walk is not None
            write_png(out / str(row["path"]), found.gei)
            numbers = found.times * spacing
            if keep_frames:
                spool.seek(passes[found])
                frames = np.frombuffer(spool.read(len(numbers) * size * size), np.uint8)
                walk = replace(found.walk, frames=frames.reshape(-1, size, size))
                write_walk(out / str(frames_path(str(row["path"]))), walk, numbers)
            record.geis.append(row)
            record.frames.append(numbers.tolist() if keep_frames else [])
            record.by_shape += [str(row["path"])] * found.by_shape

    flaws = sum((found.flaws for found in kept), Counter({"without a walker": blank}))
    if kept and flaws:
        record.dropped_frames = flaws.total()
        counts = ", ".join(f"{count} {reason}" for reason, count in flaws.items())
        record.thinned.append((f"{source.item}, single frames", counts))
    return record


def _find_passes(
    masks: Frames, rate: float, size: int, spool: IO[bytes] | None
) -> tuple[dict[Pass, int], int]:
    """Find each pass and where its frames lie in the spool, and count the empty frames."""
    blank = 0

    def sightings() -> Iterator[tuple[int, list[Figure]]]:
        nonlocal blank
        for number, mask in masks:
            figures = find_figures(mask, size)
            blank += not figures
            yield number, figures

    passes = {}
    for track in follow(sightings(), patience=rate):
        for found in split_passes(track):
            passes[found] = spool.tell() if spool else 0
            if found.walk and spool:
                spool.write(found.walk.frames.tobytes())
            found.walk = found.walk and replace(found.walk, frames=np.empty(0, np.uint8))
    return passes, blank


def _judge(passes: list[Pass], one_walk: bool, subtracted: bool) -> list[tuple[Pass, str]]:
    """Pair each pass, in order of time, with the reason to leave it out, or an empty one."""
    walker: list[Pass] = []
    verdicts = []
    for found in sorted(passes, key=lambda found: -found.prominence):
        reason = "" if found.cycle else _NO_CYCLE
        if subtracted and found.course != "across":
            reason = _NOT_CROSSING
        if any(found.overlaps(other) for other in walker):
            reason = "a second person or moving thing, in view with the walker"
        elif walker and not 0.75 < found.height / walker[0].height < 1 / 0.75:
            reason = reason or "probably a second person: far from the walker's height"
        elif one_walk and walker:
            reason = reason or "a shorter stretch of a sequence that holds one walk"
        elif not reason:
            walker.append(found)
        verdicts.append((found, reason))
    return sorted(verdicts, key=lambda verdict: verdict[0].first)


def _keep_short(verdicts: list[tuple[Pass, str]]) -> list[tuple[Pass, str]]:
    """Where no pass holds a whole cycle, keep the main one: a sequence model needs none."""
    short = [found for found, reason in verdicts if reason == _NO_CYCLE and found.walk]
    if not short or not all(reason for _, reason in verdicts):
        return verdicts
    main = max(short, key=lambda found: found.prominence)
    return [(found, "" if found is main else reason) for found, reason in verdicts]


def _describe(source: Source, found: Pass, index: int, count: int, spacing: int) -> Row:
    labels = dict(source.labels)
    if source.layout == "casia-a" and found.receding:  # it names the path, not the way taken
        labels["view"] = f"{180 - int(labels['view']):03}"
    suffix = f"-pass{index}" if count > 1 else ""
    return {
        **labels,
        "path": f"{gei_stem(source)}{suffix}.png",
        "sequence": labels["sequence"] + suffix,
        "cycle_frames": round(found.cycle * spacing),
        "pass": index,
        "direction": found.direction,
    }


def _file_name(text: str) -> str:
    """Make a name that is safe on any system, and different for different texts."""
    name = re.sub(r"[^\w() -]| $", lambda match: f"%{ord(match[0]):02X}", text)
    whole = name.encode()
    return name if len(whole) <= 120 else f"{name[:24]}-{hashlib.sha256(whole).hexdigest()[:16]}"
