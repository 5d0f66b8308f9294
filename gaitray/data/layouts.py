"""Which subject each image of a folder shows, from its name and place."""

import re
from collections import Counter
from pathlib import Path

import pandas as pd

from gaitray.data.dataset import Omission
from gaitray.data.frames import refuse_frames
from gaitray.data.spelling import some
from gaitray.errors import InputError
from gaitray.images import IMAGE_SUFFIXES, VIDEO_SUFFIXES

_CASIA_B = re.compile(
    r"(?:^|/)(?P<subject>\d{3})[-_/](?P<condition>nm|bg|cl)[-_](?P<walk>\d\d)[-_/](?P<view>\d{3})"
    r"(?:[-_/]gei)?$"
)
_CASIA_B_FOLDER = re.compile(r"(?:^|/)(\d{3})/(?:nm|bg|cl)-\d\d/")

Layout = dict[str, dict[str, str]]  # by file name, the columns of its sample


def read_layout(
    root: Path, names: list[str], *, labelled: bool
) -> tuple[pd.DataFrame, list[Omission]]:
    """The samples among a folder's files: path, sample, subject and what else the names give."""
    stems = {
        name: name.rpartition(".")[0] for name in names if name.lower().endswith(IMAGE_SUFFIXES)
    }
    if not stems:
        raise _no_images(root, names)
    refuse_frames(root, list(stems))
    layout = _casia_b(root, stems)
    if len(layout) <= len(stems) / 2:
        layout = _own(root, stems, labelled)
    samples = pd.DataFrame(list(layout.values()), dtype=str).assign(path=list(layout))
    return samples, [(name, _why_not(name)) for name in names if name not in layout]


def _casia_b(root: Path, stems: dict[str, str]) -> Layout:
    layout: Layout = {}
    first: dict[str, str] = {}
    for name, stem in stems.items():
        if not (found := _CASIA_B.search(stem.lower())):
            continue
        subject, condition, walk, view = found.groups()
        if (folder := _CASIA_B_FOLDER.search(name)) and folder[1] != subject:
            raise InputError(
                f"{root / name}: is named for subject {subject} but lies in the folder of "
                f"{folder[1]}; move or rename it"
            )
        sequence = f"{condition}-{walk}"
        sample = f"{subject}/{sequence}/{view}"
        if first.setdefault(sample, name) != name:
            raise InputError(f"{root}: {first[sample]} and {name} are the same walk; keep one")
        layout[name] = {
            "sample": sample,
            "subject": subject,
            "condition": condition,
            "sequence": sequence,
            "view": view,
        }
    return layout


def _own(root: Path, stems: dict[str, str], labelled: bool) -> Layout:
    """A folder for each subject, or a file for each, inside any number of wrapping folders."""
    while True:
        nested = {name: stem.split("/", 1) for name, stem in stems.items() if "/" in stem}
        if len(nested) <= len(stems) / 2:
            return _flat(root, {n: stem for n, stem in stems.items() if n not in nested}, labelled)
        if len({folder for folder, _ in nested.values()}) > 1:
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
                "subject a folder, or list them in a manifest with the columns path and subject."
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
    if kinds.keys() & VIDEO_SUFFIXES:
        cure = f'Make GEIs from the videos with: gaitray prepare "{root}" OUT'
    else:
        cure = (
            "Give a folder of GEIs (unpack any archive first) or a manifest; "
            "`gaitray prepare SOURCE OUT` makes both from videos or silhouettes."
        )
    return InputError(f"{root}: holds no images (found {found}). {cure}")
