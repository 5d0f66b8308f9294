"""Finding the videos, pickles and silhouette folders to prepare."""

import os
import re
from collections import defaultdict
from pathlib import Path

from gaitray.data.manifest import as_on_disk
from gaitray.data.tables import read_table
from gaitray.errors import InputError
from gaitray.gei.labelling import label
from gaitray.gei.passes import MIN_FRAMES
from gaitray.gei.sources import CASIA_B_FRAME, LeftOut, Source
from gaitray.images import IMAGE_SUFFIXES, VIDEO_SUFFIXES, list_names

_READY_GEI = re.compile(r"gei\.\w+$", re.IGNORECASE)  # GREW keeps one among each walk's frames
_RESERVED = ("cycle_frames", "pass", "direction", "frame")  # columns that `prepare` writes
_NO_SUBJECT = "has a path that names no subject, or does not fit the pattern"
_TOO_FEW = (
    "holds too few images for a gait cycle. If they are GEIs they need no preparing: "
    "use `gaitray check`"
)


def find_sources(root: Path, out: Path, pattern: str | None = None) -> tuple[list[Source], LeftOut]:
    """Find and label the sources in a folder, one video or a manifest, passing over `out`."""
    if root.is_dir():
        sources, left_out = _scan(root, out)
    elif not root.exists():
        raise InputError(f"{root}: no such file or folder.")
    elif root.suffix.lower() in (*VIDEO_SUFFIXES, ".pkl"):
        sources, left_out = [Source(root, root.name, None)], []
    elif root.suffix.lower() not in (".csv", ".tsv", ".xls", ".xlsx", ".ods"):
        raise InputError(f"{root}: give a folder, a video, or a table of paths and subjects.")
    elif pattern is not None:
        raise InputError(f"{root}: names the subjects itself; remove the pattern.")
    else:
        sources, left_out = _read_manifest(root), []
    if unlabelled := [source for source in sources if not source.labels]:
        label(unlabelled, root, pattern)
    left_out += [(one.item, _NO_SUBJECT) for one in sources if "subject" not in one.labels]
    sources = [source for source in sources if "subject" in source.labels]
    _refuse_twins(sources, root)
    return sources, left_out


def _scan(root: Path, out: Path) -> tuple[list[Source], LeftOut]:
    inside = Path(os.path.relpath(out.resolve(), root.resolve())).as_posix() + "/"
    sources, left_out = [], []
    walks: dict[tuple[str, str], list[str]] = defaultdict(list)
    for item in list_names(root):
        folder, _, name = item.rpartition("/")
        if item.startswith(inside):
            continue
        if name.lower().endswith(IMAGE_SUFFIXES):
            if _READY_GEI.search(name):
                left_out.append((item, "is a GEI, not a frame; `gaitray check` reads GEIs"))
            else:
                named = CASIA_B_FRAME.match(name)
                walks[folder, named[1] if named else ""].append(name)
        elif name.lower().endswith((*VIDEO_SUFFIXES, ".pkl")):
            sources.append(Source(root / item, item, None))
        else:
            left_out.append((item, "is neither a video nor an image" if name else "is empty"))
    for (folder, walk), names in walks.items():
        source = Source(root / folder, folder or walk or ".", names)
        if len(names) < MIN_FRAMES:
            left_out.append((source.item, _TOO_FEW))
        else:
            sources.append(source)
    return sources, left_out


def _read_manifest(path: Path) -> list[Source]:
    table = read_table(path, ("path", "subject"))
    table = table.rename(columns={name: f"own_{name}" for name in _RESERVED})
    sources = []
    for line, labels in table.to_dict("index").items():
        typed = labels.pop("path")
        item = typed and as_on_disk(typed, path.parent)
        where = path.parent / item
        if not (item and labels["subject"] and where.exists()):
            raise InputError(
                f"{path}, row {line}: needs a subject and a path that exists ('{item}')."
            )
        frames = None
        if where.is_dir():
            frames = [name for name in list_names(where) if name.lower().endswith(IMAGE_SUFFIXES)]
            if not frames:
                raise InputError(f"{path}, row {line}: {item} holds no silhouette frames.")
        labels["sequence"] = labels.get("sequence") or (where.name if frames else where.stem)
        sources.append(Source(where, item, frames, labels))
    return sources


def _refuse_twins(sources: list[Source], root: Path) -> None:
    seen: dict[object, Source] = {}
    for source in sources:
        subject, walk = source.walk
        same_walk = (subject.casefold(), walk.casefold())  # some file systems ignore case
        same_files = (source.path.resolve(), *(source.frames or ())[:1])
        for key in same_walk, same_files:
            if (other := seen.setdefault(key, source)) is not source:
                raise InputError(
                    f"{root}: {other.item} and {source.item} are the same walk ('{walk}' of "
                    f"subject '{subject}'). Rename or remove one, or give each its own `sequence` "
                    "in a manifest."
                )
