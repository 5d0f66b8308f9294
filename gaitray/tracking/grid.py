"""The state of each cell and model of a plan, as its jobs stand."""

from collections import defaultdict
from dataclasses import replace

from gaitray.cell import Cell
from gaitray.results.progress import Progress
from gaitray.results.training import Training
from gaitray.tracking.descriptions import TrainedModel
from gaitray.tracking.run import FAILED, FINISHED, KILLED, RUNNING, SCHEDULED, Run
from gaitray.tracking.runs import model_key, model_run, name_of
from gaitray.tracking.sync import Tracker


class GridState:
    """Which jobs are done, running or failed, and what that means for the runs."""

    def __init__(self, progress: Progress, sweeping: bool) -> None:
        self.index, self._sweeping = progress.index, sweeping
        self.scores = dict(zip(self.index.record.grid, self.index.scores, strict=True))
        self.fits = {model: [key for _, key in fits] for model, fits in self.index.models}
        self.missing, self.failures = set(progress.missing), dict(self.index.failures)
        self.started: dict[str, float] = {}  # by key, in seconds since the epoch
        self.trained: dict[Cell, Training | None] = {}
        self.models_by_job: dict[str, list[Cell]] = defaultdict(list)
        for model, keys in self.fits.items():
            for key in keys:
                self.models_by_job[key].append(model)
        self._searching = {key for _, key in self.index.searches}
        self._scoring = {key for scores in self.index.scores for _, key in scores}

    def status(self, keys: list[str], begun: bool = False) -> str:
        """Returns the status of a run that stands for these jobs."""
        lacking = [key for key in keys if key in self.missing]
        if not lacking:
            return FINISHED
        if any(key in self.failures for key in lacking):
            return FAILED
        if begun or len(lacking) < len(keys) or any(key in self.started for key in keys):
            return RUNNING if self._sweeping else KILLED
        return SCHEDULED

    def splits(self, cell: Cell) -> tuple[int, int]:
        """Counts a cell's splits that are done, and all of them."""
        return len(dict(self.done_scores(cell))), len(dict(self.scores[cell]))

    def done_scores(self, cell: Cell) -> list[tuple[int, str]]:
        """Returns a cell's jobs on the splits that have all their seeds."""
        lacking = {number for number, key in self.scores[cell] if key in self.missing}
        return [score for score in self.scores[cell] if score[0] not in lacking]

    def model_run(self, model: Cell) -> Run | None:
        """A model has a run once this version has begun to fit it."""
        keys, training = self.fits[model], self.trained.get(model)
        began = [self.started[key] for key in keys if key in self.started]
        status = self.status(keys)
        if not (training or began or status == FAILED):
            return None
        origin = [key for key in keys if key not in self._scoring]
        run = model_run(self.index.record, model, status, training, origin)
        return replace(run, span=(min(began), max(began))) if began and not training else run

    def models_of(self, cell: Cell, tracker: Tracker) -> list[TrainedModel]:
        """Returns those of a cell's models that have a run: its classifier, then its restorer."""
        experiment = tracker.backend.experiment_id
        return [
            TrainedModel(
                name_of(model),
                f"#/experiments/{experiment}/runs/{tracker.id_of(key)}",
                self.trained.get(model),
                self.status(self.fits[model]) == FINISHED,
                is_classifier=bool(model.backbone),
            )
            for model in sorted(self._behind(cell), key=lambda model: not model.backbone)
            if tracker.has(key := model_key(model))
        ]

    def _behind(self, cell: Cell) -> set[Cell]:
        """Finds the models among the jobs that the cell's first split rests on."""
        found, keys = set[Cell](), {key for _, key in self.scores[cell][:1]}
        while keys:
            found |= {
                m for key in keys for m in self.models_by_job.get(key, ()) if _serves(m, cell)
            }
            keys = {need for key in keys for need in self.index.jobs[key][1]} - self._searching
        return found


def _serves(model: Cell, cell: Cell) -> bool:
    """Models with equal settings share their jobs, so a job alone does not tell whose it is."""
    if model.backbone:
        return (model.task, model.backbone) == (cell.task, cell.backbone)
    return (model.mode, model.method) == (cell.mode, cell.method)
