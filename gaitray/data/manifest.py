"""Samples that a table lists."""

import os
import posixpath
import unicodedata
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from gaitray.data.dataset import Omission
from gaitray.data.frames import refuse_frames
from gaitray.data.kept_frames import frame_paths
from gaitray.data.labels import label_by_subject
from gaitray.data.tables import read_table
from gaitray.data.values import tidy
from gaitray.errors import InputError


def read_manifest(
    path: Path, age_groups: Mapping[str, float] | None
) -> tuple[pd.DataFrame, list[Omission]]:
    table = read_table(path, ("path", "subject"))
    left_out: list[Omission] = []

    def without(rows: pd.Series, reason: str) -> pd.DataFrame:
        left_out.extend((f"{path.name}, row {row}", reason) for row in table.index[rows])
        return table[~rows]

    table = without(table["path"] == "", "has no path")
    table = without(table["subject"] == "", "has no subject")
    if table.empty:
        raise InputError(f"{path}: no row has both a path and a subject; add one for each GEI")
    table["path"] = [as_on_disk(name, path.parent) for name in table["path"].tolist()]
    if "frame" in table:
        table["path"] = frame_paths(table)
    table = tidy(table, path, age_groups)
    table = without(table.duplicated(), "repeats an earlier row")
    again = table["path"][table["path"].duplicated()]
    if len(again):
        rows = table.index[table["path"] == again.iloc[0]]
        raise InputError(
            f"{path}, rows {rows[0]} and {rows[1]}: {again.iloc[0]} is listed twice, with "
            "different subjects or labels. Keep one row."
        )
    if "gender" in table:  # other labels, even age, may change from one walk to the next
        table["gender"] = table["subject"].map(label_by_subject(table, "gender", path)).astype(str)
    if "frame" not in table:
        refuse_frames(path, table["path"].tolist())
    return table.assign(sample=_sample_names(table["path"].tolist())), left_out


def as_on_disk(name: str, folder: Path) -> str:
    name = posixpath.normpath(name.replace("\\", "/"))
    if name.isascii():
        return name
    # macOS writes an accent apart from its letter, and a copy keeps it so.
    forms = (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
    return next((form for form in forms if os.access(folder / form, os.F_OK)), name)


def _sample_names(paths: list[str]) -> list[str]:
    """Name samples by their paths, less the part that says where outside the folder they lie."""
    outside = [name for name in paths if name.startswith(("/", "../")) or name[1:3] == ":/"]
    shared = posixpath.commonprefix(outside)
    shared = shared[: shared.rfind("/") + 1]
    return [posixpath.splitext(name.removeprefix(shared))[0] for name in paths]
