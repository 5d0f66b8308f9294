"""Joining a table of subjects to the samples."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gaitray.data.dataset import Omission
from gaitray.data.spelling import match_key, some, subject_key
from gaitray.data.tables import read_table
from gaitray.data.values import tidy
from gaitray.errors import InputError


@dataclass(frozen=True)
class JoinedLabels:
    samples: pd.DataFrame
    left_out: tuple[Omission, ...] = ()
    unlabelled: frozenset[str] = frozenset()
    unused: tuple[str, ...] = ()


def subjects_by_key(samples: pd.DataFrame, source: Path) -> dict[str, str]:
    """Index the subjects, refusing `8` beside `008`: one person could be in training and test."""
    subjects: dict[str, str] = {}
    for subject in samples["subject"].unique().tolist():
        first = subjects.setdefault(subject_key(subject), subject)
        if first != subject:
            raise InputError(
                f"{source}: the subjects '{first}' and '{subject}' would merge. Spell them alike "
                "if they are one person; otherwise rename one."
            )
    return subjects


def join_labels(
    samples: pd.DataFrame,
    subjects: Mapping[str, str],
    path: Path,
    age_groups: Mapping[str, float] | None,
) -> JoinedLabels:
    table = read_table(path, ("subject",)).drop(columns="path", errors="ignore")
    nameless = table["subject"] == ""
    left_out = tuple((f"{path.name}, row {row}", "has no subject") for row in table.index[nameless])
    table = table[~nameless]
    matches = [subjects.get(subject_key(subject)) for subject in table["subject"].tolist()]
    matched = table.assign(subject=pd.array(matches, dtype=str)).dropna(subset="subject")
    if matched.empty:
        raise InputError(
            f"{path}: none of its subjects ({some(table['subject']) or 'it has no rows'}) is in "
            f"the data ({some(subjects.values())}). Use the same ids in both, or list the images "
            "(for `gaitray prepare`, the videos) in a table with the columns path and subject."
        )
    matched = tidy(matched, path, age_groups)
    samples = samples.copy()
    for name in matched.columns.drop("subject"):
        labels = samples["subject"].map(label_by_subject(matched, name, path)).astype(str)
        samples[name] = _agree(samples, labels, name, path) if name in samples else labels
    unlabelled = frozenset(subjects.values()).difference(matches)
    unused = table["subject"].drop(matched.index).unique()
    return JoinedLabels(samples, left_out, unlabelled, tuple(unused))


def label_by_subject(table: pd.DataFrame, name: str, path: Path) -> pd.Series:
    known = table[["subject", name]].dropna().drop_duplicates()
    again = known["subject"][known["subject"].duplicated()]
    if len(again):
        rows = known[name][known["subject"] == again.iloc[0]]
        raise InputError(
            f"{path}, rows {rows.index[0]} and {rows.index[1]}: subject '{again.iloc[0]}' has two "
            f"values of {name}, '{rows.iloc[0]}' and '{rows.iloc[1]}'. Keep one."
        )
    return known.set_index("subject")[name]


def _agree(samples: pd.DataFrame, labels: pd.Series, name: str, path: Path) -> pd.Series:
    """Merge a column that both the data and the label table have, unless they disagree."""
    pairs = samples.assign(_label=labels)[["subject", name, "_label"]].dropna().drop_duplicates()
    spellings = {}
    for subject, own, label in pairs.itertuples(index=False):
        if match_key(own) != match_key(label):
            raise InputError(
                f"{path}: subject '{subject}' has the {name} '{label}' here and '{own}' in the "
                "data. Correct one, or rename the column."
            )
        spellings[label] = own
    return samples[name].fillna(labels.replace(spellings))
