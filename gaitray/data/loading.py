"""From a folder or a manifest to a data set."""

import posixpath
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pandas as pd

from gaitray.data.dataset import Dataset, Omission
from gaitray.data.decoding import decode
from gaitray.data.filters import Where, matching
from gaitray.data.kept_frames import load_walks
from gaitray.data.labels import JoinedLabels, join_labels, subjects_by_key
from gaitray.data.layouts import read_layout
from gaitray.data.manifest import read_manifest
from gaitray.data.orientation import facing_right
from gaitray.data.values import tidy
from gaitray.errors import InputError
from gaitray.images import IMAGE_SUFFIXES, VIDEO_SUFFIXES, digest, find_background, list_names

MANIFEST = "manifest.csv"
_JUDGED = 64  # images that say whether the background is black or white


def load(
    path: Path,
    *,
    labels: Path | None = None,
    pattern: str | None = None,
    where: Where = MappingProxyType({}),
    size: int = 64,
    age_groups: Mapping[str, float] | None = None,
    cache: Path | None = None,
    frames: bool = False,
) -> Dataset:
    """Load the GEIs of a folder or a manifest, `path`, as squares of `size` pixels that face left.

    `labels` is a table of subjects to join. `pattern` says where a path names the subject, as in
    "cam{view}/{subject}". `where` gives the values to keep in each column. `age_groups` gives each
    group's lowest age. `cache` is a folder for the decoded images, which show individuals.
    `frames` also loads the frames that `prepare --frames` kept, as `walks`.
    """
    source, samples, left_out = _list_samples(path, labels, pattern, age_groups)
    root = source if source.is_dir() else source.parent
    # `prepare` turns walkers by their motion, which is surer than anything a picture shows.
    prepared = "frame" in samples or "cycle_frames" in samples
    subjects = subjects_by_key(samples, source)
    joined = join_labels(samples, subjects, labels, age_groups) if labels else JoinedLabels(samples)
    wanted = matching(joined.samples, where, str(source))
    table = _name_uniquely(joined.samples)[wanted]
    table = table.sort_values(["subject", "sample"], ignore_index=True)

    # Judged on the whole set, so that `where` cannot change a pixel.
    paths = sorted(samples["path"].tolist())
    background = find_background(root / path for path in paths[:: -(-len(paths) // _JUDGED)])
    images, inverted, problems = decode(root, table["path"].tolist(), size, background, cache)
    negatives = tuple(table["sample"][inverted])
    unusable = [(table["path"][index], reason) for index, reason in problems.items()]
    if len(unusable) == len(table):
        name, reason = unusable[0]
        raise InputError(
            f"{source}: none of its {len(table):,} images is usable; {root / name} {reason}. "
            "`gaitray prepare SOURCE OUT` makes GEIs from videos or silhouettes."
        )
    if problems:
        images = np.delete(images, list(problems), axis=0)
        table = table.drop(index=list(problems)).reset_index(drop=True)

    turned = np.zeros(len(table), bool) if prepared else facing_right(images, table.get("view"))
    images[turned] = images[turned, :, ::-1]
    table["digest"] = [digest(image) for image in images]
    _refuse_shared_images(table, source)
    first = ["sample", "digest", "subject"]
    return Dataset(
        images,
        table[[*first, *table.columns.drop([*first, "path"])]],
        pd.DataFrame([*left_out, *joined.left_out, *unusable], columns=["item", "reason"]),
        turned=tuple(table["sample"][turned]),
        unlabelled=tuple(sorted(joined.unlabelled.intersection(table["subject"].tolist()))),
        unused_labels=joined.unused,
        filtered_out=int((~wanted).sum()),
        inverted=negatives,
        walks=load_walks(source, table, size, cache) if frames else (),
    )


def _list_samples(
    path: Path, labels: Path | None, pattern: str | None, age_groups: Mapping[str, float] | None
) -> tuple[Path, pd.DataFrame, list[Omission]]:
    """Return the folder or the manifest that was read, its samples, and what else it held."""
    if not path.exists():
        raise InputError(f"{path}: no such folder or manifest; check the path")
    if (path / MANIFEST).is_file():
        path = path / MANIFEST
    elif path.is_dir():
        names = list_names(path)
        listed = [name for name in names if name.lower().endswith((*IMAGE_SUFFIXES, MANIFEST))]
        wrapped = posixpath.join(posixpath.dirname(posixpath.commonprefix(listed)), MANIFEST)
        if wrapped not in names:
            if labels and labels.resolve().is_relative_to(path.resolve()):
                own = labels.resolve().relative_to(path.resolve()).as_posix()
                names = [name for name in names if name != own]
            samples, left_out = read_layout(path, names, pattern, labelled=labels is not None)
            return path, tidy(samples, path, age_groups) if pattern else samples, left_out
        path = path / wrapped
    elif path.suffix.lower() in (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, ".zip", ".gz", ".tar"):
        raise InputError(
            f"{path}: is one {path.suffix} file. Give a folder of GEIs or a manifest; "
            "`gaitray prepare SOURCE OUT` makes both from videos or silhouettes."
        )
    if pattern is not None:
        raise InputError(f"{path}: names the subjects itself; remove the pattern.")
    return path, *read_manifest(path, age_groups)


def _name_uniquely(samples: pd.DataFrame) -> pd.DataFrame:
    """Give samples that share a name, such as `a.png` and `a.jpg`, their whole paths."""
    clash = samples["sample"].duplicated(keep=False)
    return samples.assign(sample=samples["sample"].mask(clash, samples["path"]))


def _refuse_shared_images(table: pd.DataFrame, source: Path) -> None:
    distinct = table.drop_duplicates(["digest", "subject"])
    again = distinct["digest"][distinct["digest"].duplicated()]
    if len(again):
        one, other = distinct[distinct["digest"] == again.iloc[0]].head(2).to_dict("records")
        more = f" {len(again) - 1:,} more are shared likewise." if len(again) > 1 else ""
        raise InputError(
            f"{source}: {one['path']} (subject {one['subject']}) and {other['path']} (subject "
            f"{other['subject']}) are the same image, which would leak across folds. "
            f"Remove the wrong one.{more}"
        )
