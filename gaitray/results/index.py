"""`plan.json`: where in the store each result lies. It opens without the study or its data."""

from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, field_serializer

from gaitray.cell import Cell
from gaitray.results.record import Record
from gaitray.uris import without_password

INDEX = "plan.json"


class IndexedSplit(BaseModel):
    repeat: int
    fold: int
    test: list[int]
    subsets: dict[str, list[int] | None]  # None for all the test rows
    guesses: dict[str, float] = {}  # by task: the constant to beat, from the training rows


class Index(BaseModel):
    format: Literal[1, 2] = 2  # format 1 lacks the fields that say so
    record: Record
    source: str  # the study file's text
    file: Path | None = None  # and where it was
    from_dict: bool = False  # there was no such file; format 2
    folder: Path | None = None  # where the output folder was; format 2
    store: str  # relative to the output folder if inside it, so that the folder can move
    tracking_uri: str | None
    samples: list[str]
    subjects: list[str]
    walks: list[str] | None  # when the samples are single frames
    labels: dict[str, list[int]]  # positions in the record's classes, or -1
    splits: list[IndexedSplit]
    jobs: dict[str, tuple[str, list[str]]]  # by key: the kind, and the keys that it needs
    # For each of the record's cells: split number and key. A split's seeds follow one another.
    scores: list[list[tuple[int, str]]]
    qualities: list[tuple[tuple[str, str, str, str], list[tuple[str, int]]]]
    searches: list[tuple[tuple[str, str, str, int, int], str]]
    models: list[tuple[Cell, list[tuple[int, str]]]] = []  # as `Plan.models`; format 2
    failures: dict[str, str] = {}  # by key, in the latest run

    @field_serializer("tracking_uri")
    def _without_password(self, uri: str | None) -> str | None:
        return uri and without_password(uri)

    @cached_property
    def search_sites(self) -> dict[str, tuple[str, str, str, int, int]]:
        """For each job of a search, where the search is: as in `searches`."""
        own = ("search", "decide", "candidate")
        return {
            key: site
            for site, last in self.searches
            for key in (last, *self.jobs[last][1])
            if self.jobs[key][0] in own
        }

    def results(self) -> set[str]:
        """Returns the keys of the jobs that the tables are made from."""
        return (
            {key for scores in self.scores for _, key in scores}
            | {key for _, parts in self.qualities for key, _ in parts}
            | {key for _, key in self.searches}
        )
