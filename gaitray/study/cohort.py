"""A study's data, with its tasks' labels and its splits."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from natsort import natsorted

from gaitray import data, shipped
from gaitray.arrays import Array
from gaitray.data.dataset import Dataset
from gaitray.data.generated import generate
from gaitray.errors import InputError, unknown
from gaitray.study.jobs.base import Labels, Rows
from gaitray.study.keys import digest
from gaitray.study.protocols import Splits, make_splits
from gaitray.study.record import IDENTITY
from gaitray.study.spec.study import Study

MAX_CLASSES = 200


@dataclass(frozen=True)
class Cohort:
    dataset: Dataset
    labels: pd.DataFrame  # a column for each task
    splits: Splits
    _rows: dict[bytes, Rows] = field(default_factory=dict)

    @cached_property
    def classes(self) -> dict[str, list[str]]:
        return {task: natsorted(self.labels[task].dropna().unique()) for task in self.labels}

    @cached_property
    def codes(self) -> dict[str, Array]:
        """Positions in `classes`, and -1 where a label is missing."""
        return {
            task: pd.Index(classes).get_indexer(self.labels[task]).astype(np.int32)
            for task, classes in self.classes.items()
        }

    @cached_property
    def fingerprint(self) -> str:
        columns = [self.dataset.table[["digest", "subject"]], self.labels[sorted(self.labels)]]
        return digest(pd.concat(columns, axis=1).to_csv(index=False))

    def rows(self, index: Array) -> Rows:
        index = index.astype(np.int32)
        if (name := index.tobytes()) not in self._rows:
            content = digest(self.dataset.table["digest"].iloc[index].tolist())
            self._rows[name] = Rows(index, content)
        return self._rows[name]

    def labelled(self, task: str, index: Array) -> Array:
        return index[self.codes[task][index] >= 0]

    def labels_of(self, task: str, *rows: Rows) -> Labels:
        return Labels(np.concatenate([self.codes[task][part.index] for part in rows]))


def load_cohort(study: Study, cache: Path | None = None) -> Cohort:
    dataset = _load(study, cache)
    labels = _labels(study, dataset.table)
    validation = study.file.validation
    if isinstance(validation.folds, list):
        columns = [data.column_name(column) for column in validation.folds]
        validation = validation.model_copy(update={"folds": columns})
    return Cohort(dataset, labels, make_splits(study.document, validation, dataset.table, labels))


def _load(study: Study, cache: Path | None) -> Dataset:
    source, document = study.file.data, study.document
    if source.path == "generated":
        for key in ("labels", "age_groups"):
            if getattr(source, key):
                raise document.error(("data", key), "generated walkers have their own: remove it.")
        return data.select(generate(source.size, **source.generated.model_dump()), source.where)
    paths = {"path": source.path, "labels": source.labels}
    found = {key: document.resolve(path) for key, path in paths.items() if path}
    for key, path in found.items():
        if not path.exists():
            if document.path.parent == shipped.STUDIES:
                raise InputError(
                    f"{study.name} needs your own data: run `gaitray init {study.name}` beside it."
                )
            raise document.error(
                ("data", key), f"{path} does not exist. Paths are relative to the study file."
            )
    return data.load(
        found["path"],
        labels=found.get("labels"),
        where=source.where,
        size=source.size,
        age_groups=source.age_groups,
        cache=cache,
    )


def _labels(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    columns = table.drop(columns=["sample", "digest"]).rename(columns={"subject": IDENTITY})
    tasks = {data.column_name(task): task for task in study.file.tasks}
    for task, typed in tasks.items():
        if task not in columns:
            problem = f"{unknown('task', typed, columns)}. `data.labels` adds a table's columns."
        elif task == IDENTITY and len(tasks) > 1:
            problem = "identity has splits of its own: give it a study of its own."
        elif (count := columns[task].nunique()) < 2:
            problem = f"'{task}' needs two classes, and the data has {count}."
        elif task != IDENTITY and count > MAX_CLASSES:
            problem = f"'{task}' has {count} classes, over the limit of {MAX_CLASSES}: group them."
        else:
            continue
        raise study.document.error(("tasks",), problem)
    return columns[list(tasks)]
