"""Identification: protocols that enrol some walks and probe with others."""

import re
from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd
from natsort import natsorted
from pydantic import Field, model_validator

from gaitray.arrays import Array
from gaitray.cell import Subset
from gaitray.data.spelling import some
from gaitray.protocols.split import Split
from gaitray.spec.document import OneOrMore, Section


class Gallery(Section):
    name: str
    walks: OneOrMore[str] = Field(min_length=1)
    probes: dict[str, OneOrMore[str]] = Field(min_length=1)

    @model_validator(mode="after")
    def _disjoint(self) -> Self:
        for walks in self.probes.values():
            if both := sorted(set(walks) & set(self.walks)):
                raise ValueError(f"the walk {both[0]} is both enrolled and probed: keep one.")
        return self


class GalleryProtocol(Section):
    galleries: list[Gallery] = Field(min_length=1)
    # With this, models train on the first subjects and match the rest. Without, on the gallery.
    train_subjects: int | None = Field(None, ge=2)
    across_views: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [name for gallery in self.galleries for name in gallery.probes]
        if len(set(names)) < len(names):
            raise ValueError("two probe sets have one name: rename one.")
        if self.across_views and not self.train_subjects:
            raise ValueError("`across_views` needs `train_subjects`: add it.")
        return self


def gallery_splits(
    name: str, protocol: GalleryProtocol, table: pd.DataFrame, gaps: list[str]
) -> Iterator[Split]:
    """The splits of one repeat. Whatever the data lacks is added to `gaps`, and not scored."""
    table = table.assign(view=table["view"].fillna("all") if "view" in table else "all")
    subjects = natsorted(table["subject"].unique())
    taught = table["subject"].isin(subjects[: protocol.train_subjects or 0])
    if protocol.train_subjects and len(subjects) < protocol.train_subjects + 2:
        raise ValueError(
            f"{name} trains on {protocol.train_subjects} subjects and the data has {len(subjects)}:"
            f" copy it with `gaitray init {name}` and lower `train_subjects`."
        )
    scored = table[~taught]
    views = natsorted(scored["view"].unique())
    for gallery in protocol.galleries:
        walks = [walk for walks in gallery.probes.values() for walk in walks]
        _check_walks(name, [*gallery.walks, *walks], table, gaps)
        probes = scored[scored["sequence"].isin(walks)]
        for number, view in enumerate(views):
            enrolled = scored[scored["sequence"].isin(gallery.walks) & (scored["view"] == view)]
            where = f"the {gallery.name} gallery at view {view}"
            if enrolled["subject"].nunique() < 2:
                gaps.append(f"Fewer than two subjects are in {where}, so it is not scored.")
                continue
            if absent := natsorted(set(scored["subject"]) - set(enrolled["subject"])):
                gaps.append(
                    f"Absent from {where}, and not scored there: subject {some(absent, 10)}."
                )
            facing = probes[(probes["view"] != view) == protocol.across_views]
            known = facing[facing["subject"].isin(enrolled["subject"])]
            if (copied := known["digest"].isin(enrolled["digest"])).any():
                gaps.append(f"{copied.sum()} probes are copies of images in {where}: not scored.")
                known = known[~copied]
            wanted = [v for v in views if (v != view) == protocol.across_views]
            subsets = dict(_subsets(gallery, known, wanted, set(enrolled["subject"]), gaps))
            if not subsets:
                continue
            fold = number if protocol.across_views else 0
            if protocol.train_subjects:
                # Every gallery shares one test set, so that each probe is embedded once.
                train, test, matched = _rows(table[taught]), _rows(probes), _rows(enrolled)
            else:
                train, test, matched = _rows(enrolled), _rows(known), None
            yield Split(name, 0, fold, train, test, subsets, matched, gallery.name, "sequence")


def _check_walks(name: str, walks: list[str], table: pd.DataFrame, gaps: list[str]) -> None:
    present = {_loosely(walk): walk for walk in table["sequence"].dropna().unique()}
    for walk in walks:
        if (found := present.get(_loosely(walk))) is None:
            gaps.append(f"{name} names the walk {walk}, which the data lacks.")
        elif found != walk and not (table["sequence"] == walk).any():
            raise ValueError(f"{name} names the walk '{walk}': the data spells it '{found}'.")


def _loosely(walk: str) -> str:
    return re.sub(r"[\W_]|(?<!\d)0+", "", walk.lower())


def _subsets(
    gallery: Gallery, probes: pd.DataFrame, views: list[str], enrolled: set[str], gaps: list[str]
) -> Iterator[tuple[Subset, Array]]:
    for name, walks in gallery.probes.items():
        for view in views:
            found = probes[probes["sequence"].isin(walks) & (probes["view"] == view)]
            if found.empty:
                gaps.append(f"There is no {name} probe at view {view}.")
                continue
            if absent := natsorted(enrolled - set(found["subject"])):
                gaps.append(f"Without a {name} probe at view {view}: subject {some(absent, 10)}.")
            yield Subset(name, view), _rows(found)


def _rows(table: pd.DataFrame) -> Array:
    return np.asarray(table.index)
