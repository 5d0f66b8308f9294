"""The keys of a study file."""

from typing import Any, Literal

from pydantic import Field

from gaitray.data.generated import MAX_SUBJECTS
from gaitray.search import PRUNE_AFTER
from gaitray.spec.document import OneOrMore, Section

# A name, or a name with its settings: `knn`, `cnn: {epochs: 15}`.
Entries = OneOrMore[Any]


class Generated(Section):
    subjects: int = Field(default=120, ge=12, le=MAX_SUBJECTS)
    differences: Literal["all", "head", "none"] = "all"
    seed: int = Field(default=0, ge=0)


class Data(Section):
    path: str
    labels: str | None = None
    pattern: str | None = None
    where: dict[str, OneOrMore[str]] = {}
    size: int = Field(default=64, ge=16, le=512)
    age_groups: dict[str, float] | None = None
    generated: Generated = Generated()


class Restoration(Section):
    modes: OneOrMore[Literal["none", "specific", "general"]] = Field(
        default=["none", "specific"], min_length=1
    )
    methods: Entries = Field(default=["gan"], min_length=1)
    cross_fit: int = Field(default=2, ge=1, le=20)


class Validation(Section):
    protocol: OneOrMore[str] = Field(default=["subjects"], min_length=1)
    folds: int | OneOrMore[str] = Field(default=3, union_mode="left_to_right")
    repeats: int | None = Field(default=None, ge=1, le=1000)
    seeds: int = Field(default=1, ge=1, le=100)
    train: str | None = None
    test: str | None = None
    seed: int = Field(default=0, ge=0)
    search_subjects: int = Field(default=0, ge=0)


class Statistics(Section):
    metric: Literal["balanced_accuracy", "accuracy"] = "balanced_accuracy"
    alpha: float = Field(default=0.05, gt=0, lt=0.5)
    margin: float = Field(default=0.05, gt=0, lt=1)


class StudyFile(Section):
    name: str | None = Field(default=None, min_length=1, max_length=200)
    note: str = ""
    include: str | None = None
    data: Data
    test_data: Data | None = None
    tasks: OneOrMore[str | dict[str, Literal["classes", "number"]]] = Field(min_length=1)
    occlusions: Entries = []
    restoration: Restoration = Restoration(modes=["none"])
    backbones: Entries = Field(min_length=1)
    train_on: OneOrMore[Literal["clean", "matched", "mixed"]] = Field(
        default=["clean"], min_length=1
    )
    mixed: Entries = Field(default=["block", "component"], min_length=1)
    validation: Validation = Validation()
    statistics: Statistics = Statistics()
    paper: Literal["occlusion", "identification"] | None = None


class SearchRequest(Section):
    space: str | None = None
    trials: int = Field(default=20, ge=1, le=10_000)
    under: Entries = Field(default=["clean"], min_length=1)
    prune_after: float = Field(default=PRUNE_AFTER, ge=0.01, le=1)
