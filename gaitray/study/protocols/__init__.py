"""The rules that make splits. Nothing downstream knows which one was used."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from gaitray import shipped
from gaitray.arrays import Array
from gaitray.errors import InputError, unknown
from gaitray.study.protocols.folds import deal, dealt_splits, given_splits
from gaitray.study.protocols.galleries import GalleryProtocol, gallery_splits
from gaitray.study.protocols.split import Split
from gaitray.study.record import IDENTITY, LEAKY
from gaitray.study.spec.document import Document
from gaitray.study.spec.schema import Validation

_UNITS = {"subjects": "subject", LEAKY: "sample"}


@dataclass(frozen=True)
class Splits:
    splits: list[Split]  # by repeat, so that a half-done study has whole repeats
    set_aside: Array  # the rows kept for a single search, and out of every split
    gaps: list[str]


def make_splits(
    document: Document, validation: Validation, table: pd.DataFrame, labels: pd.DataFrame
) -> Splits:
    """`labels` has a column for each task."""
    gaps: list[str] = []
    try:
        aside = _set_aside(validation, table, labels)
        table, labels = table[~aside], labels[~aside]
        splits = [
            split
            for protocol in dict.fromkeys(validation.protocol)
            for split in (
                _identification(document, protocol, validation, table, gaps)
                if IDENTITY in labels
                else _cross_validation(protocol, validation, table, labels)
            )
        ]
    except (ValueError, InputError) as error:
        raise document.error(("validation",), str(error)) from None
    splits.sort(key=lambda split: split.repeat)
    return Splits(splits, np.flatnonzero(aside), list(dict.fromkeys(gaps)))


def _set_aside(validation: Validation, table: pd.DataFrame, labels: pd.DataFrame) -> Array:
    wanted, subjects = validation.search_subjects, table["subject"].nunique()
    if not wanted:
        return np.zeros(len(table), bool)
    if not 4 <= wanted <= subjects // 2:
        raise ValueError(f"`search_subjects` must be from 4 to half of the {subjects} subjects.")
    # Evenly spaced along the subjects sorted by class, which keeps the classes' shares.
    first = labels.drop(columns=IDENTITY, errors="ignore").groupby(table["subject"]).first()
    shuffled = first.sample(frac=1, random_state=validation.seed)
    order = shuffled.sort_values(sorted(first), kind="stable").index
    chosen = order[((np.arange(wanted) + 0.5) * subjects / wanted).astype(int)]
    return table["subject"].isin(chosen).to_numpy()


def _cross_validation(
    protocol: str, validation: Validation, table: pd.DataFrame, labels: pd.DataFrame
) -> list[Split]:
    folds = validation.folds
    if protocol not in _UNITS:
        raise ValueError(f"{unknown('protocol', protocol, _UNITS)}. Others need the identity task.")
    if isinstance(folds, list):
        if protocol != "subjects" or not folds:
            raise ValueError("your own folds need a column's name, and the protocol `subjects`.")
        for column in folds:
            if column not in table:
                raise ValueError(
                    f"`folds` is a number or a column: {unknown('column', column, table)}"
                )
        return list(given_splits(table, folds, validation.repeats or len(folds)))
    units = table[_UNITS[protocol]]
    if not 2 <= folds <= units.nunique():
        raise ValueError(f"`folds` must be from 2 to {units.nunique()}, the number of {protocol}.")
    repeats = validation.repeats or 8
    return list(dealt_splits(protocol, units, labels, folds, repeats, validation.seed))


def _identification(
    document: Document, name: str, validation: Validation, table: pd.DataFrame, gaps: list[str]
) -> list[Split]:
    if name in _UNITS:
        known = ", ".join(shipped.names(shipped.PROTOCOLS))
        raise ValueError(f"the identity task needs a `protocol`: {known}, or your own file.")
    if "sequence" not in table:
        raise ValueError("the identity task needs a `sequence` column that names each walk.")
    file = Document(shipped.locate(name, shipped.PROTOCOLS, "protocol", document.path.parent))
    protocol = file.parse(GalleryProtocol, file.content)
    splits = list(gallery_splits(Path(name).stem, protocol, table, gaps))
    if not splits:
        walks = ", ".join(sorted(table["sequence"].dropna().unique())[:20])
        raise ValueError(f"{name} finds no gallery with probes. The data's walks are: {walks}.")
    return [replace(s, repeat=r) for r in range(validation.repeats or 1) for s in splits]


__all__ = ["Split", "Splits", "deal", "make_splits"]
