"""One fixed split: published lists of subjects, or a column that says `train` or `test`."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from gaitray.data.dataset import Omission
from gaitray.data.spelling import plain_name, some, subject_key
from gaitray.data.subject_lists import SIDES, Side, read_subjects, side_of


def listed_sides(
    subject: pd.Series, files: Mapping[Side, Path], left_out: list[Omission], rest: bool = False
) -> pd.Series:
    """Returns each sample's side, or NA. Whoever the lists or the data lack goes to `left_out`.

    One file may name both sides. If `rest`, a lone training list leaves all others to be tested.
    """
    read = {side: read_subjects(path, side) for side, path in files.items()}
    lists = {side: ids for found in read.values() for side, ids in found.items()}
    lists |= {side: found[side] for side, found in read.items()}
    names = " and ".join(dict.fromkeys(path.name for path in files.values()))
    if len(lists) < len(SIDES) and not rest:
        lacking = next(side for side in SIDES if side not in lists)
        raise ValueError(f"{names} names only one side: add `{lacking}`, with its list.")
    sides: dict[str, Side] = {}
    for side, ids in lists.items():
        if both := [one for one in ids if sides.setdefault(subject_key(one), side) != side]:
            raise ValueError(
                f"subject {some(both)} is listed both to train and to test in {names}, "
                "which would leak: keep each on one side."
            )
    keys = {name: subject_key(name) for name in subject.unique()}
    present = set(keys.values())
    for side, ids in lists.items():
        absent = [one for one in ids if subject_key(one) not in present]
        if len(absent) == len(ids):
            raise ValueError(
                f"none of the subjects to {side} on in {names} ({some(ids) or 'it has none'}) is "
                f"in the data ({some(keys)}): use the same ids in both."
            )
        left_out += [(one, f"is listed to {side} on, but has no image") for one in set(absent)]
    others = None if "test" in lists else "test"
    found = {name: sides.get(key, others) for name, key in keys.items()}
    left_out += [(name, "is on neither list of the split") for name in found if not found[name]]
    return subject.map(found)


def column_sides(table: pd.DataFrame, columns: list[str]) -> pd.Series | None:
    """Returns each sample's side if its `folds` are really a training and a test list."""
    for column in columns:
        values = table[column].dropna().unique().tolist()
        sides = {value: side_of(value) for value in values}
        if len(columns) == 1 and set(sides.values()) == set(SIDES):
            return table[column].map(sides)
        named = any(map(side_of, plain_name(column).split("_")))  # such as `is_test`
        if any(sides.values()) or (named and len(values) == 2):
            raise ValueError(
                f"the column '{column}' holds {some(values)}, and cross-validation would train on "
                "its test subjects. For a fixed split, give one column of just `train` and `test`. "
                "For folds, number them in a column called `fold`."
            )
    return None
