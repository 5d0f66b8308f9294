"""Which subject each image of a folder shows, from its name and place."""

import os
import posixpath
import re
from collections import Counter
from pathlib import Path

import pandas as pd

from gaitray.data.ambiguity import name_no_people, refuse_ambiguous
from gaitray.data.dataset import Omission
from gaitray.data.frames import refuse_frames
from gaitray.data.patterns import Match, match_pattern, match_published
from gaitray.data.spelling import some
from gaitray.errors import InputError
from gaitray.images import IMAGE_SUFFIXES, VIDEO_SUFFIXES

_CASIA_B_FOLDER = re.compile(r"(?:^|/)(\d{3})/(?:nm|bg|cl)-\d\d/")
_TRIED = 200  # names, to learn which layouts are worth trying on all

Layout = dict[str, dict[str, str]]  # by file name, the columns of its sample


def read_layout(
    root: Path, names: list[str], pattern: str | None, *, labelled: bool
) -> tuple[pd.DataFrame, list[Omission]]:
    """List the samples among a folder's files: path, sample, subject and what the names give."""
    stems = {
        name: name.rpartition(".")[0] for name in names if name.lower().endswith(IMAGE_SUFFIXES)
    }
    if not stems:
        raise _no_images(root, names)
    refuse_frames(root, list(stems))
    base = Path(os.path.normpath(root.absolute())).as_posix()
    if pattern is not None:
        matches = match_pattern(pattern, root, [f"{base}/{stem}" for stem in stems.values()])
        layout = _named({n: m.labels for n, m in zip(stems, matches, strict=True) if m}, stems)
    else:
        layout = _published(root, base, stems) or _own(root, stems, labelled)
    samples = pd.DataFrame(list(layout.values()), dtype=str).assign(path=list(layout))
    return samples, [(name, _why_not(name)) for name in names if name not in layout]


def _published(root: Path, base: str, stems: dict[str, str]) -> Layout:
    """Read a published layout, if most images are its walks or lie in its walks' folders."""
    tried = list(stems.values())[:: -(-len(stems) // _TRIED)]
    for above in False, True:
        path = posixpath.dirname if above else str
        found = (match_published(path(f"{base}/{stem}")) for stem in tried)
        if not (layouts := sorted({match.layout for match in found if match})):
            continue
        matches = {n: match_published(path(f"{base}/{s}"), layouts) for n, s in stems.items()}
        labels = {n: m.labels for n, m in matches.items() if m and _is_sure(m)}
        if len(labels) > len(stems) / 2:
            casia_b = layouts == ["casia-b"] and not above
            return _casia_b(root, labels) if casia_b else _named(labels, stems)
    return {}


def _is_sure(match: Match) -> bool:
    """Reject a match whose subject may be one of the user's own folders, such as `day1`."""
    subject = match.labels.get("subject", "")
    if match.layout == "casia-b":
        return len(subject) == 3 and subject.isdecimal()
    return bool(subject) and not name_no_people([subject])


def _named(labels: Layout, stems: dict[str, str]) -> Layout:
    """Name each sample by its path, less the wrapping folders."""
    wrapping = posixpath.commonprefix([stems[name] for name in labels]).rfind("/") + 1
    return {name: {"sample": stems[name][wrapping:], **one} for name, one in labels.items()}


def _casia_b(root: Path, labels: Layout) -> Layout:
    """Name each sample `001/nm-01/090`, whichever of CASIA-B's forms its path has."""
    layout: Layout = {}
    first: dict[str, str] = {}
    for name, one in labels.items():
        if (folder := _CASIA_B_FOLDER.search(name)) and folder[1] != one["subject"]:
            raise InputError(
                f"{root / name}: is named for subject {one['subject']} but lies in the folder of "
                f"{folder[1]}; move or rename it"
            )
        sample = "{subject}/{sequence}/{view}".format_map(one)
        if first.setdefault(sample, name) != name:
            raise InputError(f"{root}: {first[sample]} and {name} are the same walk; keep one")
        layout[name] = {"sample": sample, "subject": "", "condition": "", **one}  # column order
    return layout


def _own(root: Path, stems: dict[str, str], labelled: bool) -> Layout:
    """Read a folder for each subject, or a file for each, inside any wrapping folders."""
    while True:
        nested = {name: stem.split("/", 1) for name, stem in stems.items() if "/" in stem}
        if len(nested) <= len(stems) / 2:
            return _flat(root, {n: stem for n, stem in stems.items() if n not in nested}, labelled)
        if len({folder for folder, _ in nested.values()}) > 1:
            refuse_ambiguous(root, [stems[name].split("/") for name in nested])
            return {
                name: {"sample": stems[name], "subject": folder, "sequence": rest}
                for name, (folder, rest) in nested.items()
            }
        stems = {name: rest for name, (_, rest) in nested.items()}


def _flat(root: Path, stems: dict[str, str], labelled: bool) -> Layout:
    # Taking ana_1 and ana_2 for two people would leak, so a label table must confirm such names.
    if not labelled:
        numbered = {name: stem for name, stem in stems.items() if stem.isdecimal()}
        if len(numbered) <= len(stems) / 2:
            raise InputError(
                f"{root}: the names {some(stems, 3)} do not say whose GEIs these are. Give each "
                'subject a folder, give a pattern such as "{subject}_{sequence}" (--pattern, or '
                "data.pattern), or list them in a manifest with the columns path and subject."
            )
        stems = numbered
    return {name: {"sample": stem, "subject": stem} for name, stem in stems.items()}


def _why_not(name: str) -> str:
    if name.endswith("/"):
        return "is an empty folder"
    if name.lower().endswith(IMAGE_SUFFIXES):
        return "is not named or placed as the other images are"
    if name.lower().endswith(VIDEO_SUFFIXES):
        return "is a video; `gaitray prepare` makes GEIs from it"
    return "is not an image"


def _no_images(root: Path, names: list[str]) -> InputError:
    kinds = Counter(Path(name).suffix.lower() or "other" for name in names if name[-1] != "/")
    found = some(f"{count:,} {kind}" for kind, count in kinds.most_common()) or "no files"
    if kinds.keys() & {*VIDEO_SUFFIXES, ".pkl"}:
        cure = f'Make GEIs from them with: gaitray prepare "{root}" OUT'
    else:
        cure = (
            "Give a folder of GEIs (unpack any archive first) or a manifest; "
            "`gaitray prepare SOURCE OUT` makes both from videos or silhouettes."
        )
    return InputError(f"{root}: holds no images (found {found}). {cure}")
