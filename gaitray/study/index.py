"""`plan.json`: where in the store each result lies. It opens without the study or its data."""

from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from gaitray.study.record import Cell, Record
from gaitray.study.store import Store

INDEX = "plan.json"


class IndexedSplit(BaseModel):
    repeat: int
    fold: int
    test: list[int]
    subsets: dict[str, list[int] | None]  # None for all the test rows


class Index(BaseModel):
    format: Literal[1] = 1
    record: Record
    source: str  # the study file's text
    file: Path | None = None  # and where it was
    store: Path  # relative to the output folder if inside it, so that the folder can move
    tracking_uri: str | None
    samples: list[str]
    subjects: list[str]
    walks: list[str] | None  # when the samples are single frames
    labels: dict[str, list[int]]  # positions in the record's classes, or -1
    splits: list[IndexedSplit]
    jobs: dict[str, tuple[str, list[str]]]  # by key: the kind, and the keys that it needs
    scores: list[list[tuple[int, str]]]  # for each of the record's cells: split number and key
    qualities: list[tuple[tuple[str, str, str, str], list[tuple[str, int]]]]
    searches: list[tuple[tuple[str, str, str, int, int], str]]
    failures: dict[str, str] = {}  # by key, in the latest run

    def results(self) -> set[str]:
        """The keys of the jobs that the tables are made from."""
        return (
            {key for scores in self.scores for _, key in scores}
            | {key for _, parts in self.qualities for key, _ in parts}
            | {key for _, key in self.searches}
        )


class Progress:
    """How far a plan has come, judged from the store alone."""

    def __init__(self, index: Index, store: Store) -> None:
        self.index, self.store = index, store

    @cached_property
    def missing(self) -> dict[str, str]:
        """The kind of each job that must run. A lost file matters only if one of these needs it."""
        wanted, missing = self.index.results(), []
        for key, (kind, needs) in reversed(self.index.jobs.items()):
            if key in wanted and not self.store.has(key):
                missing.append((key, kind))
                wanted.update(needs)
        return dict(reversed(missing))

    @cached_property
    def record(self) -> Record:
        """The record, with each cell's state."""
        cells = []
        for state, scores in zip(self.index.record.cells, self.index.scores, strict=True):
            lacking = [key for _, key in scores if key in self.missing]
            reason = next(filter(None, map(self.index.failures.get, lacking)), "")
            name = "failed" if reason else "waiting" if lacking else "done"
            cells.append(state.model_copy(update={"state": name, "reason": reason}))
        return self.index.record.model_copy(update={"cells": cells})

    @property
    def done(self) -> bool:
        return not self.missing

    def __str__(self) -> str:
        record, jobs = self.record, self.index.jobs
        states = [cell.state for cell in record.cells]
        counts = ", ".join(f"{states.count(s)} {s}" for s in ("done", "waiting", "failed"))
        kinds, left = [kind for kind, _ in jobs.values()], list(self.missing.values())
        lines = [
            f"{record.name}: {record.samples:,} samples of {record.subjects:,} subjects"
            + (" (generated walkers, not real people)" if record.generated else ""),
            f"{len(states):,} cells over {len(self.index.splits):,} splits: {counts}",
            f"{len(jobs):,} jobs: {len(jobs) - len(left):,} stored, {len(left):,} to run",
        ]
        for kind in dict.fromkeys(kinds):
            lines.append(f"  {kind:<8}{kinds.count(kind):>9,}{left.count(kind):>9,} to run")
        failed: dict[str, list[Cell]] = {}
        for state in record.cells:
            if state.reason:
                failed.setdefault(state.reason, []).append(state.cell)
        for reason, cells in failed.items():
            lines += [f"Failed: {reason}", *(f"  {' '.join(cell[:6])}" for cell in cells[:10])]
            lines += [f"  and {len(cells) - 10} more cells"] * (len(cells) > 10)
        return "\n".join(lines)
