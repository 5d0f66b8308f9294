"""The interface of a task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
from natsort import natsorted

from gaitray.arrays import Array
from gaitray.cell import MISSED
from gaitray.classifiers import Classifier
from gaitray.data.spelling import match_key, some
from gaitray.stats import Arm
from gaitray.stats.design import METRICS, Metric, weighted_accuracy
from gaitray.targets import Labels, ranked
from gaitray.tasks.scores import Scores

Scored = tuple[dict[str, Array], Array]  # a scoring job's arrays, and its samples' `targets`


@dataclass(frozen=True)
class Task(ABC):
    """One thing to predict: where its labels are, how its data is split, and how it is scored."""

    kind: ClassVar[str]
    split_rule: ClassVar[staticmethod]  # a `protocols.SplitRule`
    labels_type: ClassVar[type[Labels]] = Labels
    answer_type: ClassVar[pa.DataType] = pa.dictionary(pa.int32(), pa.string())  # of `predicted`
    stratifies: ClassVar[bool] = True  # subjects set aside keep the shares of its labels
    needs_new_subjects: ClassVar[bool] = True  # a subject who was trained on is never scored
    metrics: ClassVar[tuple[str, ...]] = METRICS[::-1]  # its columns of cells.csv
    better: ClassVar[int] = 1  # -1 if a lower score is better
    baseline_name: ClassVar[str] = "the majority class"
    ranks: ClassVar[tuple[int, ...]] = ()  # the ranks to report, if probes meet a gallery
    # Whether a random model is compared with others after just one fit on a fixed split.
    compares_single_fits: ClassVar[bool] = False

    name: str

    @property
    def column(self) -> str:
        """The column of the data that holds its labels."""
        return self.name

    @property
    def unit(self) -> str | None:
        """The unit of its errors, or "" if that is not known. None if its score is an accuracy."""
        return None

    @property
    def usual_reach(self) -> float | None:
        """The largest error that the field's cumulative score curves show."""
        return None

    def digits(self, classes: list[str]) -> int:
        """Returns how many decimals its scores are written with."""
        return 1

    @abstractmethod
    def refusal(self, labels: pd.Series, tasks: int, declared: bool) -> str:
        """Says why these labels cannot be studied, or nothing.

        `tasks` counts the study's tasks. `declared` is whether the study file names the kind.
        """

    def targets(self, labels: pd.Series) -> tuple[list[str], Array]:
        """Returns the classes, and each sample's position among them, or -1 without a label."""
        classes = natsorted(labels.dropna().unique())
        return classes, pd.Index(classes).get_indexer(labels).astype(np.int32)

    def model_refusal(self, model: Classifier) -> str:
        """Says why this backbone cannot learn it, or nothing."""
        return ""

    def transfer_refusal(self, taught: pd.Series, tested: pd.Series) -> str:
        """Says why a fixed split's test labels do not suit its training labels, or nothing."""
        return ""

    def labels(self, codes: Array, classes: list[str]) -> Labels:
        """Returns what jobs are told of the samples with these `targets`."""
        return Labels(codes)

    def strata(self, labels: pd.Series) -> pd.Series:
        """Returns the groups of which each fold gets an equal share."""
        return labels

    def guess(self, taught: Labels, subject: pd.Series) -> float | None:
        """Returns the constant to beat, for a task that keeps one beside its predictions."""
        return None

    def answers(self, outputs: list[Scored], classes: list[str]) -> dict[str, pa.Array]:
        """Turns the outputs of a cell's jobs into columns of predictions.parquet."""
        found = [arrays if "rank" in arrays else ranked(arrays, truth) for arrays, truth in outputs]
        label, names = np.concatenate([truth for _, truth in outputs]), pa.array([*classes, MISSED])
        predicted, rank = (np.concatenate([one[n] for one in found]) for n in ("predicted", "rank"))
        return {
            "label": pa.DictionaryArray.from_arrays(label.astype(np.int32), names),
            "predicted": pa.DictionaryArray.from_arrays(predicted % len(names), names),
            "rank": pa.array(rank),
        }

    def new_answers(
        self, arrays: dict[str, Array], typed: pd.Series, classes: list[str]
    ) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
        """Returns the columns of `predict`'s table and, by reason, labels that cannot be scored."""
        known = np.array(classes)[arrays["classes"]].tolist()
        spelt = {match_key(name): name for name in known}
        label = typed.map(lambda name: spelt.get(match_key(name), name), na_action="ignore")
        table = pd.DataFrame(arrays["values"], columns=[f"p_{name}" for name in known])
        predicted = np.where(table.any(axis=1), np.take(known, table.values.argmax(1)), MISSED)
        answers = pd.DataFrame({"label": label, "predicted": predicted})
        return answers.join(table), {f"the label is none of {some(known)}": ~label.isin(known)}

    def measure(self, table: pd.DataFrame) -> dict[str, float]:
        """Returns each metric of one model's table of `subject`, `label` and `predicted`."""
        judged = (table["label"] == table["predicted"]), table["subject"], table["label"]
        return {name: weighted_accuracy(*judged, name) for name in METRICS[::-1]}

    def describe(self, predicted: pd.Series) -> str:
        """Sums up predictions in a few words."""
        return some(f"{name} {count:,}" for name, count in predicted.value_counts().items())

    def format(self, score: float) -> str:
        return f"{score:.1%}"

    @abstractmethod
    def score(self, rows: pa.Table, metric: Metric, fixed: bool, detailed: bool) -> Scores:
        """Scores a cell's rows of predictions.parquet.

        `fixed` is whether all repeats have one split. `detailed` asks for the confusion too.
        """

    def metric_name(self, metric: Metric) -> str:
        """Names the score that is tested, given the study's `metric`."""
        return metric.replace("_", " ")

    def baseline(self, arm: Arm) -> float:
        """Returns the score of the best constant guess."""
        return float(np.bincount(arm.design.label, arm.design.weights[arm.metric]).max())

    def pool(self, views: list[Arm]) -> Arm:
        """Joins the cells of a probe set's views into the one arm that is tested."""
        [arm] = views
        return arm
