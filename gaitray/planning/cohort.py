"""A study's data, with its tasks' labels and its splits."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from gaitray import data, shipped
from gaitray.arrays import Array
from gaitray.data import check
from gaitray.data.dataset import Dataset
from gaitray.data.generated import generate
from gaitray.data.spelling import plain_name
from gaitray.errors import InputError, unknown
from gaitray.jobs.base import Labels, Rows
from gaitray.keys import digest
from gaitray.protocols import Splits, make_splits
from gaitray.spec.study import Study
from gaitray.tasks import KINDS, Task, kind_of


@dataclass(frozen=True)
class Cohort:
    dataset: Dataset
    tasks: dict[str, Task]
    labels: pd.DataFrame  # a column for each task
    splits: Splits
    _rows: dict[bytes, Rows] = field(default_factory=dict, init=False)

    @cached_property
    def classes(self) -> dict[str, list[str]]:
        return {name: task.targets(self.labels[name])[0] for name, task in self.tasks.items()}

    @cached_property
    def codes(self) -> dict[str, Array]:
        """By task, positions in `classes`, and -1 where a label is missing."""
        return {name: task.targets(self.labels[name])[1] for name, task in self.tasks.items()}

    @cached_property
    def findings(self) -> check.Findings:
        return check.check(self.dataset, list(self.tasks))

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
    tasks = _tasks(study, dataset.table)
    labels = pd.DataFrame({name: dataset.table[task.column] for name, task in tasks.items()})
    validation = study.file.validation
    if isinstance(validation.folds, list):
        columns = [data.column_name(column) for column in validation.folds]
        validation = validation.model_copy(update={"folds": columns})
    rule = next(iter(tasks.values())).split_rule  # all tasks share the splits
    strata = [name for name, task in tasks.items() if task.stratifies]
    splits = make_splits(rule, study.document, validation, dataset.table, labels, strata)
    return Cohort(dataset, tasks, labels, splits)


def _load(study: Study, cache: Path | None) -> Dataset:
    source, document = study.file.data, study.document
    if source.path == "generated":
        for key in ("labels", "pattern", "age_groups"):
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
        pattern=source.pattern,
        where=source.where,
        size=source.size,
        age_groups=source.age_groups,
        cache=cache,
    )


def _tasks(study: Study, table: pd.DataFrame) -> dict[str, Task]:
    entries = [{entry: ""} if isinstance(entry, str) else entry for entry in study.file.tasks]
    given = {typed: kind for entry in entries for typed, kind in entry.items()}
    names = {data.column_name(typed): typed for typed in given}
    columns, tasks = table.columns.drop(["sample", "digest"]), {}
    for name, typed in names.items():
        task = tasks[name] = KINDS[given[typed] or kind_of(name)](name)
        if name == "age" != plain_name(typed):
            problem = f"predicting a number like '{typed}' is not supported: for groups, use `age`."
        elif task.column not in columns or name == "subject":
            valid = [*columns.drop(["subject", "age_years"], errors="ignore"), "identity"]
            problem = f"{unknown('task', typed, valid)}. `data.labels` adds a table's columns."
        elif not (problem := task.refusal(table[task.column], len(names), bool(given[typed]))):
            continue
        raise study.document.error(("tasks",), problem)
    return tasks
