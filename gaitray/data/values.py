"""One spelling for each label: missing values, genders, age groups."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from gaitray.data.spelling import match_key, some
from gaitray.errors import InputError

AGE_GROUPS: Mapping[str, float] = {"child": 0, "adult": 15, "senior": 65}  # by lowest age
OLDEST = 125
_MOST_AGE_GROUPS = 20  # more kinds of text are dates of birth, or years with an unknown unit

_MISSING = re.compile("[-\u2013\u2014?.]*|na|n[.]a|#?n/a|nan|null|<na>|unknown|#[a-z/0]+[!?]")
GENDERS = {
    **dict.fromkeys(["m", "male", "man", "men", "boy", "男"], "male"),
    **dict.fromkeys(["f", "w", "female", "woman", "women", "girl", "女"], "female"),
}
_YEARS = re.compile(r"([-+]?\d*[.,]?\d+)\s*(?:y|yrs?|years?)?")


def tidy(table: pd.DataFrame, path: Path, age_groups: Mapping[str, float] | None) -> pd.DataFrame:
    """Spell labels alike, with NA for missing ones and ages in groups. Rows are those of `path`."""
    table = table.copy()
    for name in table.columns.difference(["subject", "path"]):
        keys = _map(table[name], match_key)
        keys = keys.mask(keys.str.fullmatch(_MISSING.pattern))
        if name == "gender":
            table[name] = _genders(keys.mask(keys == "none"), path)
        elif name == "age":
            table["age"], years = _ages(keys.mask(keys == "none"), path, age_groups)
            if years.notna().any():
                table["age_years"] = years
        else:
            table[name] = _commonest_spelling(table[name], keys)
    return table


def _commonest_spelling(column: pd.Series, keys: pd.Series) -> pd.Series:
    """Make `Coat` and `coat` one class, and a spreadsheet's `2.0` into `2`."""
    column = column.str.normalize("NFC").str.replace(r"^(\d+)[.,]00?$", r"\1", regex=True)
    counts = column.groupby([keys.rename("key"), column]).size()
    ranked = sorted(
        (count, -len(text.encode()), key, text) for (key, text), count in counts.items()
    )
    return _map(keys, {key: text for *_, key, text in ranked}.get)


def _map(column: pd.Series, function: Callable[[str], str | None]) -> pd.Series:
    return column.map({value: function(value) for value in column.dropna().unique()}).astype(str)


def _genders(keys: pd.Series, path: Path) -> pd.Series:
    genders = _map(keys, lambda key: GENDERS.get(key, key))
    codes = genders[genders.str.fullmatch(r"-?\d+")]
    if len(codes) and genders.isin(["male", "female"]).any():
        raise InputError(
            f"{path}, row {codes.index[0]}: the gender '{codes.iloc[0]}' is a code, but other rows "
            "hold words. Data sets disagree on the codes, so use one or the other."
        )
    return genders


def _ages(
    keys: pd.Series, path: Path, age_groups: Mapping[str, float] | None
) -> tuple[pd.Series, pd.Series]:
    """Give each row's group, and its age in years where that was given."""
    groups = AGE_GROUPS if age_groups is None else age_groups
    if not groups or len(set(groups.values())) < len(groups):
        raise InputError("age_groups: give each group a lowest age of its own")
    years = _map(keys, _years)
    if years.isna().all() and age_groups is None and keys.nunique() <= _MOST_AGE_GROUPS:
        return keys, years  # the table has its own groups
    ages = _map(keys, partial(_age_group, groups=groups))
    wrong = keys[ages == ""]
    if len(wrong):
        raise InputError(
            f"{path}, row {wrong.index[0]}: the age '{wrong.iloc[0]}' is neither 0 to {OLDEST} "
            f"years nor one of {some(groups)}. Correct it, or leave the cell empty."
        )
    return ages, years


def _years(key: str) -> str | None:
    number = _YEARS.fullmatch(key)
    return f"{float(number[1].replace(',', '.')):g}" if number else None


def _age_group(key: str, groups: Mapping[str, float]) -> str | None:
    """Find an age's group: None below the youngest, and "" for what is no age."""
    years = _years(key)
    if years is None:
        return next((name for name in groups if match_key(name) == key), "")
    if not 0 <= float(years) <= OLDEST:
        return ""
    reached = [name for name in groups if groups[name] <= float(years)]
    return max(reached, key=groups.__getitem__, default=None)
