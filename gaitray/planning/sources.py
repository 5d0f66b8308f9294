"""A study's `data`, and its `test_data` joined on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gaitray import data, shipped
from gaitray.data.dataset import Dataset
from gaitray.data.generated import generate
from gaitray.data.spelling import match_key, some
from gaitray.errors import InputError
from gaitray.spec.schema import Data
from gaitray.spec.study import Study

TEST_PREFIX = "test/"  # of the test data's subjects and samples: its 001 is not the other's 001


def load_data(study: Study, cache: Path | None) -> tuple[Dataset, int]:
    """Returns all the samples, and how many are of `data`. Those of `test_data` follow them."""
    own, other = study.file.data, study.file.test_data
    dataset = _load(study, "data", own, cache)
    if other is None:
        return dataset, len(dataset.table)
    for key in ("size", "age_groups"):
        if key in other.model_fields_set and getattr(other, key) != getattr(own, key):
            raise study.document.error(("test_data", key), "it follows that of `data`: remove it.")
    groups = None if other.path == "generated" else own.age_groups
    other = other.model_copy(update={"size": own.size, "age_groups": groups})
    tested = _load(study, "test_data", other, cache)
    same = _origin(study, own) == _origin(study, other)
    if problem := _conflict(dataset.table, tested.table, same):
        raise study.document.error(("test_data",), problem)
    return _joined(dataset, tested), len(dataset.table)


def _origin(study: Study, source: Data) -> Path | tuple[int, int]:
    if source.path == "generated":
        return source.generated.seed, source.generated.subjects
    path = study.document.resolve(source.path)
    return path.parent if path.name == "manifest.csv" else path


def _conflict(own: pd.DataFrame, other: pd.DataFrame, same_source: bool) -> str:
    if same_source and len(both := other["subject"][other["subject"].isin(own["subject"])]):
        return (
            f"it has the source of `data`, and subject {some(both.unique())} is in both, which "
            "would leak. Give other people; generated walkers need another `seed`."
        )
    if len(copies := own.merge(other[["digest", "sample"]].drop_duplicates("digest"), on="digest")):
        return (
            f"its {copies['sample_y'][0]} is the same image as {copies['sample_x'][0]} of `data`, "
            f"which would leak. Remove what they share: {len(copies):,} images."
        )
    if ("frame" in own) != ("frame" in other):
        return "one data set holds single frames and the other GEIs: give the same of both."
    return ""


def _joined(own: Dataset, other: Dataset) -> Dataset:
    table = other.table.copy()
    for name in set(own.attributes) & set(other.attributes) - {"sequence", "frame"}:
        spelt = {match_key(value): value for value in own.table[name].dropna().unique()}
        values = {v: spelt.get(match_key(v), v) for v in table[name].dropna().unique()}
        table[name] = table[name].map(values).astype(str)
    table[["sample", "subject"]] = TEST_PREFIX + table[["sample", "subject"]]
    left_out = other.left_out.assign(item=TEST_PREFIX + other.left_out["item"].astype(str))

    def both(field: str) -> tuple[str, ...]:
        return *getattr(own, field), *(TEST_PREFIX + name for name in getattr(other, field))

    return replace(
        own,
        images=np.concatenate([own.images, other.images]),
        table=pd.concat([own.table, table], ignore_index=True),
        walks=own.walks + other.walks,
        left_out=pd.concat([own.left_out, left_out], ignore_index=True),
        generated=own.generated or other.generated,
        turned=both("turned"),
        inverted=both("inverted"),
        unlabelled=both("unlabelled"),
        unused_labels=both("unused_labels"),
        filtered_out=own.filtered_out + other.filtered_out,
    )


def _load(study: Study, section: str, source: Data, cache: Path | None) -> Dataset:
    document = study.document
    if source.path == "generated":
        for key in ("labels", "pattern", "age_groups"):
            if getattr(source, key):
                raise document.error((section, key), "generated walkers have their own: remove it.")
        given = source.generated.model_dump()
        made = generate(source.size, **given, frames=study.reads_frames, cache=cache)
        return data.select(made, source.where)
    paths = {"path": source.path, "labels": source.labels}
    found = {key: document.resolve(path) for key, path in paths.items() if path}
    for key, path in found.items():
        if not path.exists():
            if document.path.parent == shipped.STUDIES:
                raise InputError(
                    f"{study.name} needs your own data: run `gaitray init {study.name}` beside it."
                )
            raise document.error(
                (section, key), f"{path} does not exist. Paths are relative to the study file."
            )
    return data.load(
        found["path"],
        labels=found.get("labels"),
        pattern=source.pattern,
        where=source.where,
        size=source.size,
        age_groups=source.age_groups,
        cache=cache,
        frames=study.reads_frames,
    )
