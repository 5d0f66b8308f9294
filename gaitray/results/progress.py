"""How far a plan has come, judged from the store alone."""

from functools import cached_property

from pyarrow.fs import FileInfo

from gaitray.cell import Cell
from gaitray.results.failures import FAILURES
from gaitray.results.index import Index
from gaitray.results.record import Record
from gaitray.store import Store


class Progress:
    def __init__(self, index: Index, store: Store, stored: set[str] | None = None) -> None:
        """`stored` holds the keys of the finished jobs; by default, those that the store lists."""
        self.index, self.store = index, store
        self.stored = set(self.files) if stored is None else stored

    @cached_property
    def files(self) -> dict[str, FileInfo]:
        return self.store.jobs()

    @cached_property
    def missing(self) -> dict[str, str]:
        """The kind of each job that must run. A lost file matters only if one of these needs it."""
        wanted, missing = self.index.results(), []
        for key, (kind, needs) in reversed(self.index.jobs.items()):
            if key in wanted and key not in self.stored:
                missing.append((key, kind))
                wanted.update(needs)
        return dict(reversed(missing))

    def verified(self) -> "Progress":
        """Reads each file that the results or missing jobs rest on. A damaged one is missing."""
        progress, checked = self, set[str]()
        while True:
            inputs = {need for key in progress.missing for need in self.index.jobs[key][1]}
            unread = (self.index.results() | inputs) & progress.stored - checked
            checked |= unread
            if not (damaged := unread.difference(self.store.intact(unread))):
                return progress
            progress = Progress(self.index, self.store, progress.stored - damaged)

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
        if failed and self.index.folder:
            lines.append(f"Output and tracebacks: {self.index.folder / FAILURES}")
        return "\n".join(lines)
