"""Reading the frames that `prepare --frames` kept: as whole walks, or one by one."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from gaitray.arrays import Images
from gaitray.data.dataset import refuse_too_many
from gaitray.errors import InputError
from gaitray.images import UnreadableImageError, Walk, resize
from gaitray.images.walk_files import SUFFIX, count_frames, frames_path, read_walk
from gaitray.images.walks import mapped


def load_walks(
    source: Path, samples: pd.DataFrame, size: int, cache: Path | None
) -> tuple[Walk, ...]:
    """Load the frames of each GEI that the folder or manifest `source` lists."""
    root = source if source.is_dir() else source.parent
    if "frame" in samples:
        raise InputError(
            f"{source}: lists single frames, and this study needs whole walks. "
            f"Give the manifest.csv beside it."
        )
    names = [frames_path(path) for path in samples["path"].tolist()]
    files = [root / name for name in names if name and (root / name).is_file()]
    if len(files) < len(names) or "cycle_frames" not in samples:
        raise InputError(_not_kept(source, root, samples, len(names) - len(files)))
    count = sum(map(count_frames, files))
    refuse_too_many(str(source), count, size, "narrow the data with `where`")
    walks = (read_walk(file)[0] for file in files)
    return mapped((replace(walk, frames=resize(walk.frames, size)) for walk in walks), cache)


def _not_kept(source: Path, root: Path, samples: pd.DataFrame, lacking: int) -> str:
    need = f"{source}: this study needs each walk's frames"
    if "cycle_frames" not in samples:
        return (
            f"{need}, and these are ready-made GEIs. Make both from the videos or silhouettes "
            "with: gaitray prepare SOURCE OUT --frames"
        )
    return (
        f"{need}, and {lacking:,} of its {len(samples):,} walks have none in {root / 'frames'}. "
        f'For each source of that folder, run: gaitray prepare SOURCE "{root}" --frames'
    )


def frame_paths(table: pd.DataFrame) -> pd.Series:
    """Give each row of a `frames.csv` a path of its own, as if its walk's file were a folder."""
    inside = table["path"] + "/" + table["frame"].str.removesuffix(".0").str.zfill(4)
    return inside.where(table["path"].str.endswith(SUFFIX), table["path"])


def walk_of(path: str) -> str | None:
    """Find the walk's file in a path from `frame_paths`; None if it is an image's."""
    file, _, frame = path.rpartition("/")
    return file if file.endswith(SUFFIX) and "." not in frame else None


class FrameReader:
    """Reads single frames. Those of one walk come together, so it keeps the last one unpacked."""

    def __init__(self) -> None:
        self._file = ""
        self._frames: dict[str, Images] = {}

    def read(self, path: str) -> Images:
        file, _, number = path.rpartition("/")
        if file != self._file:
            walk, numbers = read_walk(file)
            names = (f"{one:04}" for one in numbers)
            self._file, self._frames = file, dict(zip(names, walk.frames, strict=True))
        if number not in self._frames:
            raise UnreadableImageError(path, "is not among its walk's frames")
        return self._frames[number]
