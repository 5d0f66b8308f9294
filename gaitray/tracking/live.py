"""The runs of a sweep that is under way, from the store and the executor's events."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from gaitray.analysis import score_cell
from gaitray.cell import Cell
from gaitray.results.predictions import PredictionWriter
from gaitray.results.progress import Progress
from gaitray.results.searches import candidate_rows
from gaitray.results.training import summarise
from gaitray.store import DamagedError
from gaitray.tracking.grid import GridState
from gaitray.tracking.run import FINISHED, RUNNING, Run, key_of
from gaitray.tracking.runs import STUDY, Known, candidate_run, cell_run, study_run
from gaitray.tracking.sync import BATCH, Tracker
from gaitray.tracking.views import save_views

_OF_A_FIT = ("started", "seconds", "fit_seconds", "curves")


class LiveRuns:
    """Notes events at once, and writes what they changed when asked."""

    def __init__(self, progress: Progress) -> None:
        self._store, self._stored = progress.store, set(progress.stored)
        self._grid, self._record = GridState(progress, sweeping=True), progress.index.record
        self._predictions = PredictionWriter(progress)
        self._states = {state.cell: state for state in self._record.cells}
        self._scored_by: dict[str, list[Cell]] = defaultdict(list)
        self._waiting_for: dict[str, set[Cell]] = defaultdict(set)  # a score, or what it reads
        for cell, scores in self._grid.scores.items():
            for _, key in scores:
                self._scored_by[key].append(cell)
                for needed in (key, *progress.index.jobs[key][1]):
                    self._waiting_for[needed].add(cell)
        self._begun: set[Cell] = set()
        self._notes: dict[str, dict[str, Any]] = {}
        # What is yet to be written. Dicts keep the order; the backlog yields to the news.
        self._cells: dict[Cell, None] = {}
        self._backlog: dict[Cell, None] = {}
        self._models: dict[Cell, None] = {}
        self._ended: list[str] = []

    @property
    def is_behind(self) -> bool:
        return bool(self._cells or self._backlog)

    def started(self, key: str, moment: float) -> None:
        self._grid.started.setdefault(key, moment)
        self._models |= dict.fromkeys(self._grid.models_by_job.get(key, ()))
        cells = self._waiting_for.pop(key, set()) - self._begun
        self._begun |= cells
        self._backlog |= dict.fromkeys(cells)

    def done(self, key: str) -> None:
        self._grid.missing.discard(key)
        self._stored.add(key)
        self._ended.append(key)
        self._changed(key)

    def failed(self, key: str, reason: str) -> None:
        self._grid.failures[key] = reason
        self._changed(key)

    def begin(self, tracker: Tracker) -> None:
        """Takes over a tracker, whatever it holds. The cells follow with `write`."""
        tracker.note_holding(STUDY, None)
        tracker.put([study_run(self._record, RUNNING, tracker.backend.experiment_id, "")])
        save_views(tracker.backend, self._record)
        self._backlog, self._models = dict.fromkeys(self._states), dict.fromkeys(self._grid.fits)
        self._ended = [key for key in self._grid.index.jobs if key in self._stored]
        kept = {STUDY, *tracker.put(self._model_runs()), *tracker.put(self._candidate_runs())}
        tracker.retire_all_but(kept | {key_of("cell", cell._asdict()) for cell in self._states})

    def write(self, tracker: Tracker) -> None:
        """Writes the models and candidates that changed, and a batch of such cells."""
        tracker.put(self._model_runs())
        tracker.put(self._candidate_runs())
        cells = list(islice(self._cells, BATCH))
        cells += islice(self._backlog, BATCH - len(cells))
        for cell in cells:
            self._cells.pop(cell, None)
            self._backlog.pop(cell, None)
        cells.sort()  # a task's cells share most of the work of scoring
        tracker.put(self._cell_run(cell, tracker) for cell in cells)

    def _changed(self, key: str) -> None:
        self._cells |= dict.fromkeys(self._scored_by.get(key, ()))
        self._models |= dict.fromkeys(self._grid.models_by_job.get(key, ()))

    def _model_runs(self) -> Iterator[Run]:
        models, self._models = self._models, {}
        for model in models:
            keys = [key for key in self._grid.fits[model] if key in self._stored]
            self._grid.trained[model] = summarise([self._fit_notes(key) for key in keys])
            if run := self._grid.model_run(model):
                yield run

    def _fit_notes(self, key: str) -> dict[str, Any]:
        if key not in self._notes:
            self._notes[key] = {}
            with suppress(DamagedError):  # a model that nothing needs is not made again
                notes = self._store.notes(key)
                self._notes[key] = {name: notes[name] for name in _OF_A_FIT if name in notes}
        return self._notes[key]

    def _candidate_runs(self) -> Iterator[Run]:
        ended, self._ended = self._ended, []
        for key in ended:
            for row in candidate_rows(self._grid.index, self._store, key):
                yield candidate_run(self._record, row)

    def _cell_run(self, cell: Cell, tracker: Tracker) -> Run:
        grid, keys = self._grid, [key for _, key in self._grid.scores[cell]]
        status, scores, whole = grid.status(keys, cell in self._begun), None, {}
        reason = next(filter(None, map(grid.failures.get, keys)), "")
        name = "done" if status == FINISHED else "waiting"
        state = self._states[cell].model_copy(update={"state": name, "reason": reason})
        done = grid.done_scores(cell)
        if done and (rows := self._predictions.table(cell, done)).num_rows:
            scores = score_cell(self._record, state, rows)
        if scores and status == FINISHED:
            bounds = scores.arm.interval(self._record.alpha) or ()
            whole = scores.overall | dict(zip(("low", "high"), bounds, strict=False))
        known = Known(status, grid.splits(cell), grid.models_of(cell, tracker), scores, whole)
        return cell_run(self._record, state, known)
