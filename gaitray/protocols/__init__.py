"""The rules that make splits. Nothing downstream knows which one was used."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from gaitray import shipped
from gaitray.arrays import Array
from gaitray.cell import Protocol, Subset
from gaitray.errors import InputError, unknown
from gaitray.protocols.folds import deal, dealt_splits, given_splits
from gaitray.protocols.galleries import GalleryProtocol, gallery_splits
from gaitray.protocols.split import Split
from gaitray.spec.document import Document
from gaitray.spec.schema import Validation

__all__ = ["Split", "Splits", "deal", "make_splits"]

_UNITS = {"subjects": "subject", "images": "sample"}
_BY_WALK = "-by-walk"


@dataclass(frozen=True)
class Splits:
    set_aside: Array  # the rows kept for a single search, and out of every split
    splits: list[Split] = field(default_factory=list)  # by repeat: a half-done study has whole ones
    protocols: dict[str, Protocol] = field(default_factory=dict)  # by the name that cells use
    gaps: list[str] = field(default_factory=list)  # what the data lacks, a sentence each


# Adds the splits of one named protocol, given the samples, their labels and the study's folder.
SplitRule = Callable[[Splits, str, Validation, pd.DataFrame, pd.DataFrame, Path], None]


def make_splits(
    rule: SplitRule,
    document: Document,
    validation: Validation,
    table: pd.DataFrame,
    labels: pd.DataFrame,
    strata: list[str],
) -> Splits:
    """Makes a study's splits. `strata` names the labels whose shares those set aside keep."""
    try:
        aside = _set_aside(validation, table, labels[strata])
        made = Splits(np.flatnonzero(aside))
        for name in dict.fromkeys(validation.protocol):
            rule(made, name, validation, table[~aside], labels[~aside], document.path.parent)
    except (ValueError, InputError) as error:
        raise document.error(("validation",), str(error)) from None
    made.splits.sort(key=lambda split: split.repeat)
    return replace(made, gaps=list(dict.fromkeys(made.gaps)))


def from_format_1(name: str, subset: str) -> tuple[Protocol, Subset]:
    """Works out what a record of format 1 says only through a cell's protocol and subset."""
    rule, (probe, slash, view) = name.removesuffix(_BY_WALK), subset.rpartition("/")
    protocol = Protocol(rule=rule, leaky=_UNITS.get(name) == "sample", by_walk=rule != name)
    return protocol, Subset(probe, view) if slash else Subset(subset)


def _set_aside(validation: Validation, table: pd.DataFrame, labels: pd.DataFrame) -> Array:
    wanted, subjects = validation.search_subjects, table["subject"].nunique()
    if not wanted:
        return np.zeros(len(table), bool)
    if not 4 <= wanted <= subjects // 2:
        raise ValueError(f"`search_subjects` must be from 4 to half of the {subjects} subjects.")
    # Evenly spaced along the subjects sorted by class, which keeps the classes' shares.
    first = labels.groupby(table["subject"]).first()
    shuffled = first.sample(frac=1, random_state=validation.seed)
    order = shuffled.sort_values(sorted(first), kind="stable").index
    chosen = order[((np.arange(wanted) + 0.5) * subjects / wanted).astype(int)]
    return table["subject"].isin(chosen).to_numpy()


def cross_validation(
    made: Splits, name: str, given: Validation, table: pd.DataFrame, labels: pd.DataFrame, _: Path
) -> None:
    folds = given.folds
    if name not in _UNITS:
        raise ValueError(f"{unknown('protocol', name, _UNITS)}. Others need the identity task.")
    made.protocols[name] = Protocol(rule=name, leaky=_UNITS[name] == "sample")
    if isinstance(folds, list):
        if name != "subjects" or not folds:
            raise ValueError("your own folds need a column's name, and the protocol `subjects`.")
        for column in folds:
            if column not in table:
                raise ValueError(
                    f"`folds` is a number or a column: {unknown('column', column, table)}"
                )
        made.splits.extend(given_splits(table, folds, given.repeats or len(folds)))
        return
    units = table[_UNITS[name]]
    if not 2 <= folds <= units.nunique():
        raise ValueError(f"`folds` must be from 2 to {units.nunique()}, the number of {name}.")
    made.splits.extend(dealt_splits(name, units, labels, folds, given.repeats or 8, given.seed))


def galleries_and_probes(
    made: Splits, name: str, given: Validation, table: pd.DataFrame, _: pd.DataFrame, folder: Path
) -> None:
    if name in _UNITS:
        known = ", ".join(shipped.names(shipped.PROTOCOLS))
        raise ValueError(f"the identity task needs a `protocol`: {known}, or your own file.")
    if "sequence" not in table:
        raise ValueError("the identity task needs a `sequence` column that names each walk.")
    file = Document(shipped.locate(name, shipped.PROTOCOLS, "protocol", folder))
    rule, protocol = Path(name).stem, file.parse(GalleryProtocol, file.content)
    if rule in made.protocols:
        raise ValueError(f"two protocols are called '{rule}': rename one file.")
    splits = list(gallery_splits(rule, protocol, table, made.gaps))
    if not splits:
        walks = ", ".join(sorted(table["sequence"].dropna().unique())[:20])
        raise ValueError(f"{name} finds no gallery with probes. The data's walks are: {walks}.")
    made.splits.extend(replace(s, repeat=r) for r in range(given.repeats or 1) for s in splits)
    made.protocols[rule] = Protocol(rule=rule)
    if "frame" in table:
        made.protocols[rule + _BY_WALK] = Protocol(rule=rule, by_walk=True)
