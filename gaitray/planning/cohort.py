"""A study's data, with its tasks' labels and its splits."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from gaitray import data
from gaitray.arrays import Array
from gaitray.data import check
from gaitray.data.dataset import Dataset
from gaitray.data.spelling import plain_name
from gaitray.errors import unknown
from gaitray.jobs.base import Rows
from gaitray.keys import digest
from gaitray.planning.sources import load_data
from gaitray.protocols import Splits, make_splits
from gaitray.spec.study import Study
from gaitray.targets import Labels
from gaitray.tasks import KINDS, Task, kind_of


@dataclass(frozen=True)
class Cohort:
    dataset: Dataset
    tasks: dict[str, Task]
    labels: pd.DataFrame  # a column for each task
    splits: Splits
    own: int  # how many samples are of `data`; those of `test_data` follow them
    _rows: dict[bytes, Rows] = field(default_factory=dict, init=False)

    @cached_property
    def classes(self) -> dict[str, list[str]]:
        return {name: task.targets(self.labels[name])[0] for name, task in self.tasks.items()}

    @cached_property
    def codes(self) -> dict[str, Array]:
        """By task, positions in `classes`, and -1 where a label is missing."""
        return {name: task.targets(self.labels[name])[1] for name, task in self.tasks.items()}

    @cached_property
    def walks(self) -> Array | None:
        """Each sample's walk, if a protocol pools the frames of a walk."""
        if not any(protocol.by_walk for protocol in self.splits.protocols.values()):
            return None
        table = self.dataset.table
        named = table[[c for c in ("subject", "sequence", "view") if c in table]].fillna("")
        return np.array(["/".join(row) for row in named.to_numpy()], object)

    @cached_property
    def findings(self) -> check.Findings:
        unsplit = pd.DataFrame(self.splits.left_out, columns=["item", "reason"])
        dataset = replace(self.dataset, left_out=pd.concat([self.dataset.left_out, unsplit]))
        return check.check(dataset, [task.column for task in self.tasks.values()])

    @cached_property
    def fingerprint(self) -> str:
        columns = [self.dataset.table[["digest", "subject"]], self.labels[sorted(self.labels)]]
        return digest(pd.concat(columns, axis=1).to_csv(index=False))

    def rows(self, index: Array) -> Rows:
        index = index.astype(np.int32)
        if (name := index.tobytes()) not in self._rows:
            content = digest(self.dataset.table["digest"].iloc[index].tolist())
            walks = self.dataset.walks  # new GEIs to predict, which come last, may have none
            has_frames = index.max(initial=0) < len(walks)
            frames = digest([walks[row].digest for row in index]) if has_frames else ""
            self._rows[name] = Rows(index, content, frames)
        return self._rows[name]

    def labelled(self, task: str, index: Array) -> Array:
        return index[self.codes[task][index] >= 0]

    def labels_of(self, task: str, *rows: Rows) -> Labels:
        codes = np.concatenate([self.codes[task][part.index] for part in rows])
        return self.tasks[task].labels(codes, self.classes[task])

    def strata(self, index: Array) -> pd.DataFrame:
        """Returns the groups to balance inner folds by. No other row's label affects them."""
        return _strata(self.tasks, self.labels.iloc[index])

    def guesses(self, train: Array) -> dict[str, float]:
        """Returns each task's constant guess from these rows, for the tasks that have one."""
        found = {}
        for name, task in self.tasks.items():
            rows = self.labelled(name, train)
            taught = task.labels(self.codes[name][rows], self.classes[name])
            found[name] = task.guess(taught, self.dataset.table["subject"].iloc[rows])
        return {name: guess for name, guess in found.items() if guess is not None}


def load_cohort(study: Study, cache: Path | None = None) -> Cohort:
    dataset, own = load_data(study, cache)
    tasks = _tasks(study, dataset.table)
    labels = pd.DataFrame({name: dataset.table[task.column] for name, task in tasks.items()})
    validation = study.file.validation
    if isinstance(validation.folds, list):
        columns = [data.column_name(column) for column in validation.folds]
        validation = validation.model_copy(update={"folds": columns})
    rule = next(iter(tasks.values())).split_rule  # all tasks share the splits
    kept = [name for name, task in tasks.items() if task.stratifies]
    strata = _strata(tasks, labels)
    splits = make_splits(rule, study.document, validation, dataset.table, strata, kept, own)
    cohort = Cohort(dataset, tasks, labels, splits, own)
    if any(protocol.fixed for protocol in splits.protocols.values()):
        _require_labels(study, cohort)
    return cohort


def _strata(tasks: dict[str, Task], labels: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({name: task.strata(labels[name]) for name, task in tasks.items()})


def _tasks(study: Study, table: pd.DataFrame) -> dict[str, Task]:
    entries = [{entry: ""} if isinstance(entry, str) else entry for entry in study.file.tasks]
    given = [(_task_name(typed), kind) for entry in entries for typed, kind in entry.items()]
    columns, tasks = table.columns.drop(["sample", "digest"]), dict[str, Task]()
    for name, kind in given:
        task = KINDS[kind or kind_of(name)](name)
        if tasks.setdefault(name, task) != task:
            problem = (
                f"'{name}' is given twice: as {tasks[name].kind} and as {task.kind}. Keep one."
            )
        elif task.column not in columns or name == "subject":
            valid = [*columns.drop("subject"), "identity"]
            problem = (
                f"{unknown('task', task.column, valid)}. `data.labels` adds a table's columns."
            )
        elif not (problem := task.refusal(table[task.column], len(dict(given)), bool(kind))):
            continue
        raise study.document.error(("tasks",), problem)
    for task, (name, backbone) in product(tasks.values(), study.backbones.items()):
        if problem := task.model_refusal(backbone.model):
            raise study.document.error(("backbones",), f"{name} {problem}")
    return tasks


def _task_name(typed: str) -> str:
    """Gives a task its column's usual name. A table's `Age (years)` makes two columns."""
    name = data.column_name(typed)
    return "age_years" if name == "age" != plain_name(typed) else name


def _require_labels(study: Study, cohort: Cohort) -> None:
    """Refuses a fixed split whose test labels are missing, or are other words than those taught."""
    split = cohort.splits.splits[0]
    for name, task in cohort.tasks.items():
        sides = [cohort.labelled(name, rows) for rows in (split.train, split.test)]
        if not all(map(len, sides)):
            side = "test" if len(sides[0]) else "train"
            raise study.document.error(
                ("tasks",), f"no sample to {side} on has a '{name}': add it."
            )
        taught, tested = (cohort.labels[name].iloc[rows] for rows in sides)
        if problem := task.transfer_refusal(taught, tested):
            raise study.document.error(("tasks",), problem)
