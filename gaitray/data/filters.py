"""Keeping the samples that a study's `where` asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from gaitray.arrays import Array
from gaitray.data.dataset import Dataset
from gaitray.data.spelling import column_name, match_key, some
from gaitray.data.values import GENDERS
from gaitray.errors import InputError, unknown

Where = Mapping[str, Sequence[str]]


def select(dataset: Dataset, where: Where) -> Dataset:
    """Apply `where` to data that is already in memory."""
    keep = matching(dataset.table, where, "the data")
    if keep.all():
        return dataset  # a copy would double the memory
    table = dataset.table[keep].reset_index(drop=True)
    return replace(
        dataset,
        images=dataset.images[keep],
        table=table,
        walks=tuple(compress(dataset.walks, keep)),
        turned=tuple(table["sample"][table["sample"].isin(dataset.turned)]),
        inverted=tuple(table["sample"][table["sample"].isin(dataset.inverted)]),
        unlabelled=tuple(sorted(set(dataset.unlabelled).intersection(table["subject"]))),
        filtered_out=dataset.filtered_out + int((~keep).sum()),
    )


def matching(table: pd.DataFrame, where: Where, source: str) -> Array:
    """Tell which rows hold one of the wanted values in every named column."""
    keep = np.ones(len(table), bool)
    for header, wanted in where.items():
        name = column_name(header)
        if name not in table:
            raise InputError(f"where: in {source}, {unknown('column', header, table.columns)}")
        accepted = _spellings(table[name], [wanted] if isinstance(wanted, str) else wanted, source)
        narrowed = keep & table[name].isin(accepted).to_numpy()
        if not narrowed.any():
            raise InputError(
                f"where: no sample of {source} meets all the conditions. Those that meet the "
                f"earlier ones have the {name}: {_listed(table[name][keep])}"
            )
        keep = narrowed
    return keep


def _spellings(column: pd.Series, wanted: Sequence[str], source: str) -> list[str]:
    synonyms = GENDERS if column.name == "gender" else {}

    def key(value: str) -> str:
        return synonyms.get(match_key(value), match_key(value))

    keys = {value: key(value) for value in column.dropna().unique().tolist()}
    present = set(keys.values())
    for value in wanted:
        if key(value) not in present:
            raise InputError(
                f"where: no sample of {source} has the {column.name} '{value}'. "
                f"The values there are: {_listed(column)}"
            )
    asked = set(map(key, wanted))
    return [value for value in keys if keys[value] in asked]


def _listed(column: pd.Series) -> str:
    from natsort import natsorted  # models import this package, and need only the scientific stack

    return some(natsorted(column.dropna().unique()), 30) or "none"
