"""The rules that make splits. Nothing downstream knows which one was used."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from gaitray import shipped
from gaitray.arrays import Array
from gaitray.cell import Protocol, Subset
from gaitray.data.dataset import Omission
from gaitray.data.subject_lists import SIDES
from gaitray.errors import InputError, unknown
from gaitray.protocols.fixed import column_sides, listed_sides
from gaitray.protocols.folds import deal, dealt_splits, given_splits, require_own_folds
from gaitray.protocols.galleries import GalleryProtocol, first_subjects, gallery_splits
from gaitray.protocols.split import Split
from gaitray.spec.document import Document
from gaitray.spec.schema import Validation

__all__ = ["Split", "Splits", "deal", "make_splits"]

_UNITS = {"subjects": "subject", "images": "sample"}
_BY_WALK = "-by-walk"
_FIXED = "fixed"
_SIDE = "/side"  # a column of `train`, `test` or NA, where the study fixes who is which


@dataclass(frozen=True)
class Splits:
    set_aside: Array  # the rows kept for a single search, and out of every split
    splits: list[Split] = field(default_factory=list)  # by repeat: a half-done study has whole ones
    protocols: dict[str, Protocol] = field(default_factory=dict)  # by the name that cells use
    gaps: list[str] = field(default_factory=list)  # what the data lacks, a sentence each
    left_out: list[Omission] = field(default_factory=list)  # subjects that lists or data lack


# Adds the splits of one named protocol, given the samples, their labels and the study's folder.
SplitRule = Callable[[Splits, str, Validation, pd.DataFrame, pd.DataFrame, Path], None]


def make_splits(
    rule: SplitRule,
    document: Document,
    validation: Validation,
    table: pd.DataFrame,
    labels: pd.DataFrame,
    strata: list[str],
    own: int,
) -> Splits:
    """Makes a study's splits. `strata` names the labels whose shares those set aside keep.

    The rows after the first `own` are of another data set, and are the ones to test on.
    """
    try:
        left_out: list[Omission] = []
        folder, sides = document.path.parent, {}
        fixed = _fixed_sides(document, validation, table, own, left_out)
        pool = np.ones(len(table), bool)
        for name in dict.fromkeys(validation.protocol):
            side = fixed
            if side is None and rule is galleries_and_probes:
                side = _protocol_sides(name, folder, table["subject"], left_out)
            sides[name] = {} if side is None else {_SIDE: side}
            pool &= True if side is None else (side == "train").to_numpy()
        aside = table.index.isin(_set_aside(validation, table[pool], labels.loc[pool, strata]))
        made = Splits(np.flatnonzero(aside))
        for name, column in sides.items():
            rule(made, name, validation, table.assign(**column)[~aside], labels[~aside], folder)
    except (ValueError, InputError) as error:
        raise document.error(("validation",), str(error)) from None
    made.splits.sort(key=lambda split: split.repeat)
    left_out = sorted(set(left_out))
    for reason, count in Counter(reason for _, reason in left_out).items():
        made.gaps.insert(0, f"Subjects left out, since each {reason}: {count:,}.")
    return replace(made, gaps=list(dict.fromkeys(made.gaps)), left_out=left_out)


def from_format_1(name: str, subset: str) -> tuple[Protocol, Subset]:
    """Works out what a record of format 1 says only through a cell's protocol and subset."""
    rule, (probe, slash, view) = name.removesuffix(_BY_WALK), subset.rpartition("/")
    protocol = Protocol(rule=rule, leaky=_UNITS.get(name) == "sample", by_walk=rule != name)
    protocol = replace(protocol, fixed=name not in _UNITS)
    return protocol, Subset(probe, view) if slash else Subset(subset)


def _fixed_sides(
    document: Document, given: Validation, table: pd.DataFrame, own: int, left_out: list[Omission]
) -> pd.Series | None:
    """Returns each sample's side, if the study fixes who is trained on and who is tested."""
    files = {side: document.resolve(path) for side in SIDES if (path := getattr(given, side))}
    ways = {"`test_data`": own < len(table), "lists of subjects": files}
    ways["`folds`"] = "folds" in given.model_fields_set
    if len(used := [way for way in ways if ways[way]]) > 1:
        raise ValueError(f"{used[0]} and {used[1]} each say whom to test on: keep one.")
    if own < len(table):
        return pd.Series(np.where(table.index < own, *SIDES), table.index)
    if files:
        return listed_sides(table["subject"], files, left_out)
    if not isinstance(given.folds, list):
        return None
    for column in given.folds:
        if column not in table:
            raise ValueError(f"`folds` is a number or a column: {unknown('column', column, table)}")
    if (side := column_sides(table, given.folds)) is not None:
        require_own_folds(table.assign(**{given.folds[0]: side}), given.folds[0])
    return side


def _protocol_sides(
    name: str, folder: Path, subject: pd.Series, left_out: list[Omission]
) -> pd.Series | None:
    """Returns each sample's side, if this gallery protocol says whom to train on."""
    protocol, home = _read_protocol(name, folder)
    if (listed := protocol.train_subjects) is None:
        return None
    if isinstance(listed, int):
        return first_subjects(Path(name).stem, listed, subject)
    # A shipped protocol names a list that comes with the data.
    path = (folder if home == shipped.PROTOCOLS else home) / listed
    return listed_sides(subject, {"train": path}, left_out, rest=True)


def _read_protocol(name: str, folder: Path) -> tuple[GalleryProtocol, Path]:
    """Returns a gallery protocol, and the folder of its file."""
    if name in _UNITS:
        known = ", ".join(shipped.names(shipped.PROTOCOLS))
        raise ValueError(f"the identity task needs a `protocol`: {known}, or your own file.")
    file = Document(shipped.locate(name, shipped.PROTOCOLS, "protocol", folder))
    return file.parse(GalleryProtocol, file.content), file.path.parent


def _set_aside(validation: Validation, table: pd.DataFrame, labels: pd.DataFrame) -> Array:
    wanted, subjects = validation.search_subjects, table["subject"].nunique()
    if not wanted:
        return np.zeros(0, int)
    if not 4 <= wanted <= subjects // 2:
        raise ValueError(f"`search_subjects` must be from 4 to half of the {subjects} subjects.")
    # Evenly spaced along the subjects sorted by class, which keeps the classes' shares.
    first = labels.groupby(table["subject"]).first()
    shuffled = first.sample(frac=1, random_state=validation.seed)
    order = shuffled.sort_values(sorted(first), kind="stable").index
    chosen = order[((np.arange(wanted) + 0.5) * subjects / wanted).astype(int)]
    return table.index[table["subject"].isin(chosen)].to_numpy()


def cross_validation(
    made: Splits, name: str, given: Validation, table: pd.DataFrame, labels: pd.DataFrame, _: Path
) -> None:
    folds = given.folds
    if name not in _UNITS:
        raise ValueError(f"{unknown('protocol', name, _UNITS)}. Others need the identity task.")
    if _SIDE in table:
        if name != "subjects":
            raise ValueError(f"a fixed split cannot be by {name}: remove `protocol`.")
        made.protocols[_FIXED] = Protocol(rule=_FIXED, fixed=True)
        train, test = (table.index[table[_SIDE] == side].to_numpy() for side in SIDES)
        for repeat in range(given.repeats or 1):
            made.splits.append(Split(_FIXED, repeat, 0, train, test, {Subset(): test}))
        return
    made.protocols[name] = Protocol(rule=name, leaky=_UNITS[name] == "sample")
    if isinstance(folds, list):
        if name != "subjects" or not folds:
            raise ValueError("your own folds need a column's name, and the protocol `subjects`.")
        made.splits.extend(given_splits(table, folds, given.repeats or len(folds)))
        return
    units = table[_UNITS[name]]
    if not 2 <= folds <= units.nunique():
        raise ValueError(f"`folds` must be from 2 to {units.nunique()}, the number of {name}.")
    made.splits.extend(dealt_splits(name, units, labels, folds, given.repeats or 8, given.seed))


def galleries_and_probes(
    made: Splits, name: str, given: Validation, table: pd.DataFrame, _: pd.DataFrame, folder: Path
) -> None:
    protocol = _read_protocol(name, folder)[0]
    if "sequence" not in table:
        raise ValueError("the identity task needs a `sequence` column that names each walk.")
    rule, side = Path(name).stem, table.get(_SIDE)
    if rule in made.protocols:
        raise ValueError(f"two protocols are called '{rule}': rename one file.")
    splits = list(gallery_splits(rule, protocol, table, side, made.gaps))
    if not splits:
        tested = table if side is None else table[side == "test"]
        walks = ", ".join(sorted(tested["sequence"].dropna().unique())[:20])
        raise ValueError(f"{name} finds no gallery with probes. The data's walks are: {walks}.")
    made.splits.extend(replace(s, repeat=r) for r in range(given.repeats or 1) for s in splits)
    made.protocols[rule] = Protocol(rule=rule, fixed=True)
    if "frame" in table:
        made.protocols[rule + _BY_WALK] = Protocol(rule=rule, fixed=True, by_walk=True)
