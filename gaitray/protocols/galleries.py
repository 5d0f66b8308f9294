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
    # Models train on so many subjects, or on a file's, and match the rest. Else on the gallery.
    train_subjects: int | str | None = Field(None, union_mode="left_to_right")
    across_views: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [name for gallery in self.galleries for name in gallery.probes]
        if len(set(names)) < len(names):
            raise ValueError("two probe sets have one name: rename one.")
        if isinstance(self.train_subjects, int) and self.train_subjects < 2:
            raise ValueError("`train_subjects` must be at least 2, or a file of subjects.")
        return self


def gallery_splits(
    name: str,
    protocol: GalleryProtocol,
    table: pd.DataFrame,
    side: pd.Series | None,
    gaps: list[str],
) -> Iterator[Split]:
    """The splits of one repeat. Whatever the data lacks is added to `gaps`, and not scored.

    `side` says which samples to `train` on and which to `test`. Without it, galleries train.
    """
    table = table.assign(view=table["view"].fillna("all") if "view" in table else "all")
    if side is None and protocol.across_views:
        raise ValueError(f"{name}: `across_views` needs `train_subjects`: add it.")
    scored = table if side is None else table[side == "test"]
    views = natsorted(scored["view"].unique())
    for gallery in protocol.galleries:
        walks = [walk for walks in gallery.probes.values() for walk in walks]
        _check_walks(name, [*gallery.walks, *walks], scored, gaps)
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
            if side is not None:
                # Every gallery shares one test set, so that each probe is embedded once.
                train, test, matched = _rows(table[side == "train"]), _rows(probes), _rows(enrolled)
            else:
                train, test, matched = _rows(enrolled), _rows(known), None
            yield Split(name, 0, fold, train, test, subsets, matched, gallery.name, "sequence")


def first_subjects(name: str, count: int, subject: pd.Series) -> pd.Series:
    """Returns each sample's side, where the first `count` subjects are trained on."""
    subjects = natsorted(subject.unique())
    if len(subjects) < count + 2:
        raise ValueError(
            f"{name} trains on {count} subjects and the data has {len(subjects)}:"
            f" copy it with `gaitray init {name}` and lower `train_subjects`."
        )
    return subject.isin(subjects[:count]).map({True: "train", False: "test"})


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
