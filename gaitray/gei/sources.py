"""Finding the videos and silhouette folders, and whose walk each is."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from gaitray.errors import InputError
from gaitray.gei.passes import MIN_FRAMES
from gaitray.images import IMAGE_SUFFIXES, VIDEO_SUFFIXES, list_names

_WALK = r"(?P<sequence>(?P<condition>nm|bg|cl)-\d\d)"
_CASIA_B = re.compile(rf"(?P<subject>[^/]+)[/-]{_WALK}[/-](?P<view>\d{{3}})$")
_CASIA_B_FRAME = re.compile(rf"(\d+-{_WALK}-\d{{3}})-\d+\.")
_CASIA_A = re.compile(r"(?P<subject>[^/]+)/(?P<sequence>(?P<view>00|45|90)_\d)$")
_CASIA_A_VIEWS = {"00": "090", "45": "045", "90": "000"}  # in CASIA-B's degrees
_KTH = re.compile(r"/(?P<subject>person\d+)_(?P<sequence>[a-z]+_d\d)(?:_uncomp)?$")
_DATE = re.compile(r"^\d{4}-\d\d-\d\d[-_ ]+")
_ID = re.compile(
    r"(?:^p|(?<![a-z])(?:id|subj|subject|participant|person|patient))[-_ ]?\d+", re.IGNORECASE
)
_RESERVED = ("cycle_frames", "pass", "direction", "frame")  # columns that `prepare` writes
_TOO_FEW = (
    "holds too few images for a gait cycle. If they are GEIs they need no preparing: "
    "use `gaitray check`"
)


@dataclass
class Source:
    path: Path
    item: str  # what the user knows it as
    frames: list[str] | None  # file names in the folder `path`; None for a video
    labels: dict[str, str] = field(default_factory=dict)  # subject, sequence, and any others
    layout: str = "own"

    @property
    def walk(self) -> tuple[str, str]:
        """The subject, and what tells this source from their others."""
        view = [self.labels["view"]] if self.labels.get("view") else []
        return self.labels["subject"], "-".join([self.labels["sequence"], *view])


LeftOut = list[tuple[str, str]]  # item, reason


def find_sources(root: Path, out: Path) -> tuple[list[Source], LeftOut]:
    """`root` is a folder, one video or a manifest. Whatever lies in `out` is passed over."""
    if root.is_dir():
        sources, left_out = _scan(root, out)
    elif not root.exists():
        raise InputError(f"{root}: no such file or folder.")
    elif root.suffix.lower() in VIDEO_SUFFIXES:
        sources, left_out = [Source(root, root.name, None)], []
    elif root.suffix.lower() in (".csv", ".tsv", ".xls", ".xlsx", ".ods"):
        sources, left_out = _read_manifest(root), []
    else:
        raise InputError(f"{root}: give a folder, a video, or a table of paths and subjects.")
    for source in sources:
        _label_published(source)
    unlabelled = [source for source in sources if not source.labels]
    _label_by_name(_loose([source for source in unlabelled if source.frames is None]))
    _label_by_folder([source for source in unlabelled if not source.labels], root)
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
            named = _CASIA_B_FRAME.match(name)  # these may share a folder
            walks[folder, named[1] if named else ""].append(name)
        elif name.lower().endswith(VIDEO_SUFFIXES):
            sources.append(Source(root / item, item, None))
        else:
            left_out.append((item, "is neither a video nor an image" if name else "is empty"))
    for (folder, walk), names in walks.items():
        source = Source(root / folder, folder or walk or ".", names)
        if named := _CASIA_B.search(walk):
            source.labels, source.layout = named.groupdict(), "casia-b"
        if len(names) < MIN_FRAMES:
            left_out.append((source.item, _TOO_FEW))
        else:
            sources.append(source)
    return sources, left_out


def _label_published(source: Source) -> None:
    if source.labels:
        return
    name = (source.path if source.frames else source.path.with_suffix("")).as_posix()
    if match := _CASIA_B.search(name):
        source.labels, source.layout = match.groupdict(), "casia-b"
    elif match := _CASIA_A.search(name):
        source.labels = match.groupdict() | {"view": _CASIA_A_VIEWS[match["view"]]}
        source.layout = "casia-a"
    elif match := _KTH.search(name):
        source.labels = match.groupdict()


def _loose(videos: list[Source]) -> list[Source]:
    """Those in no subject's folder. One folder that holds several ids is only a wrapping."""
    ids = {found[0] for video in videos if (found := _ID.search(_undated(video)))}
    wrapped = len(ids) > 1 and len({video.path.parent for video in videos}) == 1
    return [video for video in videos if wrapped or "/" not in video.item]


def _undated(video: Source) -> str:
    return _DATE.sub("", video.path.stem) or video.path.stem


def _label_by_name(videos: list[Source]) -> None:
    """The subject is an id in the name, or else the name up to the first word that differs."""
    from gaitray.data.spelling import subject_key  # which brings pandas, of no use to workers

    names = [_undated(video) for video in videos]
    words = {name: re.split(r"(?=[-_ ])", name) for name in names if not _ID.search(name)}
    shared = _shared([[word.strip("-_ ").casefold() for word in name] for name in words.values()])
    spellings: dict[str, str] = {}
    for video, name in zip(videos, names, strict=True):
        subject = found[0] if (found := _ID.search(name)) else "".join(words[name][: shared + 1])
        subject = spellings.setdefault(subject_key(subject), subject)
        video.labels = {"subject": subject, "sequence": video.path.stem}


def _label_by_folder(sources: list[Source], root: Path) -> None:
    """`subject/walk.mp4`, `subject/walk/` or OpenGait's `subject/walk/view/`, however wrapped."""
    paths = [Path(s.item if s.frames else s.item.rpartition(".")[0]).parts for s in sources]
    with_view = all(len(parts) >= 3 and re.fullmatch(r"\d{3}", parts[-1]) for parts in paths)
    wrapping = _shared([parts[: -3 if with_view else -2] for parts in paths])
    for source, parts in zip(sources, paths, strict=True):
        subject, *rest = parts[wrapping:] or [root.resolve().name]
        view = {"view": rest.pop()} if with_view else {}
        source.labels = {"subject": subject, "sequence": "-".join(rest) or "walk", **view}


def _shared(names: Sequence[Sequence[str]]) -> int:
    """How many parts all begin with."""
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*names, strict=False))))


def _read_manifest(path: Path) -> list[Source]:
    from gaitray.data.manifest import as_on_disk
    from gaitray.data.tables import read_table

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
        labels["sequence"] = labels.get("sequence") or (
            where.stem if frames is None else where.name
        )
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
