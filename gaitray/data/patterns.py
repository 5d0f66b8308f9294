"""The layouts of published data sets, and the user's own pattern, as one table.

A pattern describes the path of a walk: a GEI, a video, a pickle or a folder of frames, without
its suffix. `prepare` and `load` both read walks through this module.
"""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from gaitray.data.ambiguity import name_no_people
from gaitray.data.spelling import column_name
from gaitray.errors import InputError
from gaitray.images import IMAGE_SUFFIXES, VIDEO_SUFFIXES

_OU_VIEW = "000|015|030|045|060|075|090|180|195|210|225|240|255|270"
# Each is matched against the end of a path. Its groups become columns.
_TABLE = {
    "casia-b": r"(?P<subject>\d{3}(?=_)|[^/]+(?=[-/]))[-_/]"
    r"(?P<sequence>(?P<condition>nm|bg|cl)[-_]\d\d)[-_/](?P<view>\d{3})(?:[-_/]gei)?",
    "casia-a": r"(?P<subject>[^/]+)/(?P<sequence>(?:00|45|90)_\d)",
    "casia-c": r"(?P<subject>\d{3})[-_/](?P<sequence>(?P<condition>f[nsqb])\d\d)",
    "ou-mvlp": rf"(?:[a-z]+_)?(?P<view>{_OU_VIEW})-(?P<sequence>0[01])/(?P<subject>\d{{5}})",
    "oulp": r"(?P<sequence>seq\d\d)/(?P<subject>\d{7})",
    "gait3d": r"(?P<subject>\d+)/(?P<sequence>camid\d+_videoid\d+/seq\d+)",
    "grew": r"(?:train|gallery)/(?P<subject>\d{5})/(?P<sequence>[^/]+)",
    "grew-probe": r"test/probe/(?P<sequence>(?=\d*[a-z])[a-z\d]{8})",  # its subject is secret
    "kth": r"(?P<subject>person\d+)_(?P<sequence>[a-z]+_d\d)(?:_uncomp)?",
}
PUBLISHED = {name: re.compile(f"/{form}$", re.IGNORECASE) for name, form in _TABLE.items()}
RESERVED = ("path", "sample", "digest", "cycle_frames", "pass", "direction", "frame")
SUFFIXES = (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, ".pkl")
_FIELD = re.compile(r"(\{[^{}/]+\}|\*+)")
_MOST_FIELDS = 6  # in one name, since matching tries every way to divide it among them


class Match(NamedTuple):
    layout: str
    labels: dict[str, str]  # subject, and any of sequence, view, condition and the user's columns
    rest: tuple[str, ...] = ()  # what else in the path tells this walk from the subject's others


def match_published(path: str, layouts: Iterable[str] = PUBLISHED) -> Match | None:
    """Read an absolute path, so that the user may name any folder inside a data set."""
    for layout in layouts:
        if found := PUBLISHED[layout].search(path):
            labels = found.groupdict()
            labels["sequence"] = labels["sequence"].replace("/", "-")
            if "condition" in labels:
                labels["condition"] = labels["condition"].lower()
                labels["sequence"] = labels["sequence"].lower().replace("_", "-")
            return Match(layout, labels)
    return None


def match_pattern(pattern: str, root: Path, paths: Sequence[str]) -> list[Match | None]:
    """Read absolute paths by the user's pattern, which starts below any wrapping folders.

    It starts higher if it fits only there, as when `root` is one view of a data set.
    """
    regex, columns, depth = _compile(pattern)
    levels = [path.split("/") for path in paths]
    shared = _wrapping(levels)

    def read(start: int) -> list[Match | None]:
        found = [regex.fullmatch("/".join(parts[start : start + depth])) for parts in levels]
        return [
            one and _labelled(one, columns, parts[start + depth :])
            for one, parts in zip(found, levels, strict=True)
        ]

    for starts in range(shared, -1, -1), range(shared + 1, max(map(len, levels))):
        if readings := [matches for matches in map(read, starts) if any(matches)]:
            return _likeliest(readings)
    example = os.path.relpath(paths[0], root.absolute().parent)
    raise InputError(f'{root}: nothing fits the pattern "{pattern}". One path there is {example}')


def _wrapping(levels: list[list[str]]) -> int:
    """Count the leading folders that hold everything, but for stray files beside them."""
    depth = 0
    while True:
        folders = [parts[depth] for parts in levels if len(parts) > depth + 1]
        if len(set(folders)) != 1 or len(folders) <= len(levels) / 2:
            return depth
        depth += 1


def _likeliest(readings: list[list[Match | None]]) -> list[Match | None]:
    """Take the first that fits most paths, passing over any that makes `walk1` a person."""
    readings = [one for one in readings if sum(map(bool, one)) > len(one) / 2] or readings
    for matches in readings:
        subjects = {match.labels["subject"] for match in matches if match}
        if not name_no_people(subjects) and (len(subjects) > 1 or matches is readings[0]):
            return matches
    return readings[0]


def _labelled(found: re.Match[str], columns: list[str], below: list[str]) -> Match:
    fields = list(zip(columns, found.groups(), strict=True))
    labels = {column: text for column, text in fields if column != "*"}
    rest = [text for column, text in fields if column not in ("subject", "sequence", "view")]
    if "sequence" in labels:
        labels["sequence"] = "-".join([labels["sequence"], *below])
        return Match("pattern", labels, tuple(rest))
    return Match("pattern", labels | {"sequence": "-".join([*rest, *below]) or "walk"})


def _compile(pattern: str) -> tuple[re.Pattern[str], list[str], int]:
    """Return the expression, the column of each of its groups, and how many levels it spans."""
    text = pattern.replace("\\", "/").removeprefix("./").strip("/")
    if text.lower().endswith(SUFFIXES):
        text = text.rpartition(".")[0]
    regex, columns = "", list[str]()
    for index, piece in enumerate(_FIELD.split(text)):
        column = column_name(piece[1:-1]) if piece.startswith("{") else "*"
        if index % 2 == 0:
            regex += re.escape(piece)
        elif column != "*" and column in columns:
            regex += f"(?P=g{columns.index(column)})"
        else:
            regex += f"(?P<g{len(columns)}>[^/]{'*' if column == '*' else '+'}?)"
            columns.append(column)
    if re.search(r"[{}]", _FIELD.sub("", text)):
        problem = "has an unmatched or empty brace"
    elif "subject" not in columns:
        problem = "lacks {subject}"
    elif reserved := [column for column in columns if column in RESERVED]:
        problem = f"names {{{reserved[0]}}}, a column that gaitray fills in"
    elif "}{" in text:
        problem = "needs some text between its fields"
    elif any(len(_FIELD.findall(name)) > _MOST_FIELDS for name in text.split("/")):
        problem = f"is past the limit of {_MOST_FIELDS} fields in one name"
    else:
        return re.compile(regex), columns, text.count("/") + 1
    raise InputError(
        f'The pattern "{pattern}" {problem}. Write it like "cam{{view}}/{{subject}}/{{sequence}}".'
    )
