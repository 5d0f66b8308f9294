"""The runs of a study whose tables are written. They show those tables' very numbers."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from gaitray.analysis import score_cell
from gaitray.analysis.predictions import cell_tables
from gaitray.cell import Cell
from gaitray.results.folder import OutputFolder
from gaitray.results.record import CellState
from gaitray.results.tables import Results
from gaitray.results.training import Training
from gaitray.tasks import Scores
from gaitray.tracking.artifacts import upload
from gaitray.tracking.descriptions import Row, TrainedModel
from gaitray.tracking.grid import GridState
from gaitray.tracking.run import FAILED, FINISHED, KILLED, SCHEDULED, Run
from gaitray.tracking.runs import STUDY, Known, candidate_run, cell_run, numbers, study_run
from gaitray.tracking.sync import Tracker
from gaitray.tracking.views import save_views

Standing = tuple[str, tuple[int, int], list[TrainedModel]]  # how `Known` begins
_TREATMENT = ("occlusion", "mode", "method", "protocol")


def sync(tracker: Tracker, folder: OutputFolder, stamp: str, summary: str, anew: bool) -> None:
    """Makes the tracker show the tables. `stamp` names them, and `anew` says they are new."""
    results, grid = Results(folder.path), GridState(folder.progress(), sweeping=False)
    record, trained = results.record, _trained(results)
    grid.trained |= trained
    states = {state.state for state in record.cells}
    if states == {"done"}:
        grid.missing.clear()  # the tables may have outlived the store
    if anew := anew or not tracker.holds(STUDY, stamp):
        tracker.note_holding(STUDY, None)
    save_views(tracker.backend, record)
    keys = tracker.put(filter(None, map(grid.model_run, grid.fits)))
    keys |= tracker.put(candidate_run(record, row) for row in results.candidates.to_dict("records"))
    keys |= tracker.put(CellRuns(results, partial(_standing, grid, tracker)))
    status = FAILED if "failed" in states else KILLED if "waiting" in states else FINISHED
    experiment = tracker.backend.experiment_id
    keys |= tracker.put([study_run(record, status, experiment, summary, trained.values())])
    tracker.retire_all_but(keys)
    if anew:
        upload(tracker.backend.client, tracker.id_of(STUDY), folder)
    tracker.note_holding(STUDY, stamp)


def _standing(grid: GridState, tracker: Tracker, state: CellState) -> Standing:
    (done, total), models = grid.splits(state.cell), grid.models_of(state.cell, tracker)
    if state.state == "done":
        return FINISHED, (total, total), models
    return FAILED if state.reason else KILLED if done else SCHEDULED, (done, total), models


class CellRuns:
    """Yields the cells' runs. One cell's predictions are in memory at a time."""

    def __init__(self, results: Results, standing: Callable[[CellState], Standing]) -> None:
        self._results, self._standing = results, standing
        self._states = {state.cell: state for state in results.record.cells}
        self._unfinished = {_tested_as(s) for s in self._states.values() if s.state != "done"}
        self._cells, self._ranks = _by_cell(results.cells), _by_cell(results.identification)
        self._tests, self._verdicts = (
            _by_cell(results.comparisons, "_a"),
            _by_cell(results.verdicts),
        )
        self._qualities = {
            tuple(row[axis] for axis in _TREATMENT): row
            for row in results.restoration.to_dict("records")
        }

    def __iter__(self) -> Iterator[Run]:
        rest = dict(self._states)
        for cell, rows in cell_tables(self._results.folder):
            state = rest.pop(cell)
            yield self._run(state, score_cell(self._results.record, state, rows))
        yield from (self._run(state, None) for state in rest.values())

    def _run(self, state: CellState, scores: Scores | None) -> Run:
        cell, tested, known = state.cell, _tested_as(state), Known(*self._standing(state), scores)
        if state.state != "done":
            return cell_run(self._results.record, state, known)
        whole = numbers(self._cells[cell][0])
        for row in self._ranks.get(cell, ()):
            whole |= numbers({**row, "subjects": None})  # the cell has counted its own
        whole |= numbers(self._qualities.get(tuple(getattr(cell, a) for a in _TREATMENT), {}))
        known = known._replace(whole=whole, pooled=tested != cell)
        if tested not in self._unfinished:
            # Against an unfinished cell, an estimate would compare different subjects.
            tests = self._tests.get(tested, [])
            tests = [row for row in tests if _cell(row, "_b") not in self._unfinished]
            known = known._replace(tests=tests, verdicts=self._verdicts.get(tested, []))
        return cell_run(self._results.record, state, known)


def _tested_as(state: CellState) -> Cell:
    """A cell that is one view of its probes is tested together with the other views."""
    return state.cell._replace(subset=state.subset.probe)


def _trained(results: Results) -> dict[Cell, Training]:
    curves: dict[Cell, dict] = defaultdict(lambda: defaultdict(list))
    for row in results.curves.fillna({"task": "", "backbone": ""}).to_dict("records"):
        curves[_cell(row)][row["name"]].append((int(row["step"]), float(row["value"])))
    return {
        _cell(row): Training._make([*map(row.get, Training._fields[:-1]), curves[_cell(row)]])
        for row in results.models.fillna({"task": "", "backbone": ""}).to_dict("records")
    }


def _by_cell(table: pd.DataFrame, side: str = "") -> dict[Cell, list[Row]]:
    rows = defaultdict(list)
    for row in table.to_dict("records"):
        rows[_cell(row, side)].append(row)
    return rows


def _cell(row: Row, side: str = "") -> Cell:
    return Cell(*(row[axis + side] for axis in Cell._fields if axis + side in row))
