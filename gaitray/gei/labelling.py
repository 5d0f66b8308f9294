"""Telling whose walk each source is, from its path."""

import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from gaitray.data.ambiguity import is_wrapping, name_no_people, refuse_ambiguous
from gaitray.data.patterns import match_pattern, match_published
from gaitray.data.spelling import some, subject_key
from gaitray.errors import InputError
from gaitray.gei.sources import Source

_CASIA_A_VIEWS = {"00": "090", "45": "045", "90": "000"}  # in CASIA-B's degrees
_FRAME_LEVEL = re.compile(r"/([^/]*\{frame\}[^/]*|[^/]*\.(png|jpe?g|bmp))$", re.IGNORECASE)
_DATE = re.compile(r"^\d{4}-\d\d-\d\d[-_ ]+")
_ID = re.compile(
    r"(?:^p|(?<![a-z])(?:id|subj|subject|participant|person|patient))[-_ ]?\d+", re.IGNORECASE
)


def label(sources: list[Source], root: Path, pattern: str | None) -> None:
    """Set each source's labels: by the pattern, by a published layout, or by the user's names."""
    paths = [
        Path(os.path.normpath(one.walk_path(one.path.absolute()))).as_posix() for one in sources
    ]
    if pattern is None:
        matches = list(map(match_published, paths))
    else:
        matches = match_pattern(_FRAME_LEVEL.sub("", pattern.replace("\\", "/")), root, paths)
    for source, match in zip(sources, matches, strict=True):
        if match:
            source.layout, source.labels, source.rest = match
        if source.layout == "casia-a":
            source.labels["view"] = _CASIA_A_VIEWS[source.labels["sequence"][:2]]
    if pattern is None:
        loose = _loose([one for one in sources if not one.labels and one.frames is None])
        _label_by_name(loose, root)
        _label_by_folder([source for source in sources if not source.labels], root)


def _loose(videos: list[Source]) -> list[Source]:
    """Pick the videos that lie in no subject's folder, but at most in a wrapping one."""
    ids = {found[0] for video in videos if (found := _ID.search(_undated(video)))}
    folders = {video.path.parent for video in videos}
    wrapped = len(folders) == 1 and (len(ids) > 1 or name_no_people([folders.pop().name]))
    return [video for video in videos if wrapped or "/" not in video.item]


def _undated(video: Source) -> str:
    return _DATE.sub("", video.path.stem) or video.path.stem


def _label_by_name(videos: list[Source], root: Path) -> None:
    """Take as the subject an id in the name, or else the name up to the first word that differs."""
    names = [_undated(video) for video in videos]
    words = {name: re.split(r"(?=[-_ ])", name) for name in names if not _ID.search(name)}
    shared = _count_shared_start(
        [[word.strip("-_ ").casefold() for word in name] for name in words.values()]
    )
    # In cam1_ann and cam2_bob, the first word that differs is not the subject.
    longer = [[word.strip("-_ ") for word in name[shared:]] for name in words.values()]
    first, second = ({name[at] for name in longer if len(name) > 1} for at in (0, 1))
    if min(len(first), len(second)) > 1 and name_no_people(first) and not name_no_people(second):
        raise InputError(
            f"{root}: {some(sorted(first), 3)} may not be people, so the subject in the videos' "
            'names is unclear. Give --pattern, such as "{session}_{subject}" or "{subject}_*".'
        )
    spellings: dict[str, str] = {}
    for video, name in zip(videos, names, strict=True):
        subject = found[0] if (found := _ID.search(name)) else "".join(words[name][: shared + 1])
        subject = spellings.setdefault(subject_key(subject), subject)
        video.labels = {"subject": subject, "sequence": video.path.stem}


def _label_by_folder(sources: list[Source], root: Path) -> None:
    """Read `subject/walk.mp4`, `subject/walk/` or OpenGait's `subject/walk/view/`."""
    paths = [source.walk_path(Path(source.item)).parts for source in sources]
    with_view = all(len(parts) >= 3 and re.fullmatch(r"\d{3}", parts[-1]) for parts in paths)
    wrapping = _count_shared_start([parts[: -3 if with_view else -2] for parts in paths])
    wrapping += not with_view and is_wrapping([parts[wrapping:] for parts in paths])
    refuse_ambiguous(root, [parts[wrapping:] for parts in paths if parts[wrapping:]])
    for source, parts in zip(sources, paths, strict=True):
        subject, *rest = parts[wrapping:] or [root.resolve().name]
        view = {"view": rest.pop()} if with_view else {}
        source.labels = {"subject": subject, "sequence": "-".join(rest) or "walk", **view}


def _count_shared_start(names: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*names, strict=False))))
