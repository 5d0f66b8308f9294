"""The time and disk space that jobs will take, from a few steps of each model on this machine."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gaitray.arrays import Array, Images
from gaitray.jobs.base import Job, Rows
from gaitray.jobs.classify import Fit, Score
from gaitray.jobs.inputs import Extract, Inputs
from gaitray.jobs.model_spec import ModelSpec
from gaitray.jobs.problems import RestorerProblem
from gaitray.jobs.ranking import Rank
from gaitray.jobs.restore import Measure, Restore
from gaitray.jobs.runner import JobRunner
from gaitray.jobs.search import TrainCandidate
from gaitray.model import Context, DivergedError
from gaitray.occlusion import Occlusion, hide
from gaitray.restorers import Restorer, quality
from gaitray.targets import Labels

TIMED_SECONDS = 1.0
MOST_TIMED = 2000  # a larger training set is scaled up from this many
APPLIED = 32


class Cost(NamedTuple):
    seconds: float = 0.0  # of one core
    bytes: float = 0.0


@dataclass(frozen=True)
class _Timing:
    fit: Cost
    each: float  # seconds to apply the model to one image
    samples: int
    load: float = 0.0


class _EnoughError(Exception):
    pass


class Estimator:
    def __init__(self, runner: JobRunner) -> None:
        self._runner = runner
        self._known: dict[Any, Any] = {}

    def cost(self, job: Job) -> Cost:
        match job:
            case Fit():
                fit = self._fitting(job.spec, job.labels)
                return Cost(fit.seconds + sum(map(self._reading, job.parts)), fit.bytes)
            case Score():
                timing = self._classifier(job.fit.spec, job.fit.labels)
                count = len(job.inputs.rows.index)
                own = timing.each * count + self._reading(job.inputs)
                own += 0 if job.fit.stored else self.cost(job.fit).seconds + timing.load
                return Cost(own, 4096 + 4 * count * job.fit.labels.width)
            case Rank():
                return Cost(self.cost(job.scores).seconds, 4096 + 8 * len(job.truth.codes))
            case Restore():
                timing = self._restorer(job.spec, job.occlusions, len(job.train.index))
                count = len(job.targets.index) * len(job.occlusions)
                each = timing.each + job.measured * self._measuring(job.occlusions[0])
                each += self._treating(job.occlusions[0], job.spec.model) if job.frames else 0
                return Cost(timing.fit.seconds + count * each, count * self._images(1).size)
            case Measure():
                count = len(job.targets.index)
                each = self._treating(job.occlusion) if job.frames else 0
                return Cost(count * (each + self._measuring(job.occlusion)), 24 * count)
            case Extract():
                count, each = len(job.inputs.rows.index), self._extracted(job.spec)[0]
                return Cost(count * each, count * job.spec.model.bytes_per_image())
            case TrainCandidate(problem=problem, likely_share=share):
                fold, spec = problem.folds[0], problem.spec
                if isinstance(problem, RestorerProblem):
                    timing = self._restorer(spec, problem.occlusions, len(fold.train.rows.index))
                    seconds = timing.fit.seconds
                else:
                    assert fold.train_labels
                    timing = self._classifier(spec, fold.train_labels)
                    seconds = self._fitting(spec, fold.train_labels).seconds
                scored = sum(len(one.rows.index) for group in fold.held_out for one in group)
                return Cost(share * seconds + (share > 0) * timing.each * scored, 4096)
        return Cost()

    def _reading(self, inputs: Inputs) -> float:
        if inputs.as_frames and inputs.occlusion:
            restorer = inputs.restore.spec.model if inputs.restore else None
            return len(inputs.rows.index) * self._treating(inputs.occlusion, restorer)
        return sum(self.cost(block).seconds for block in inputs.extracts if not block.stored)

    def _treating(self, occlusion: Occlusion, restorer: Restorer | None = None) -> float:
        """Returns the seconds to occlude one walk's frames, and to restore them."""

        def treat() -> None:
            for row in range(4):
                self._runner.samples.walk(row, occlusion, restorer).gei()

        return self._once((id(occlusion), id(restorer)), lambda: _timed(treat)[0] / 4)

    def _fitting(self, spec: ModelSpec, labels: Labels) -> Cost:
        timing = self._classifier(spec, labels)
        scale = 1 if hasattr(spec.model, "steps") else len(labels.codes) / timing.samples
        return Cost(timing.fit.seconds * scale + timing.load, timing.fit.bytes)

    def _classifier(self, spec: ModelSpec, taught: Labels) -> _Timing:
        def measure() -> _Timing:
            model, context = spec.model, self._runner.context(spec.key, spec.pretrained)
            labels = replace(taught, codes=taught.codes[:MOST_TIMED]).for_fit()[0]
            labels[:2] = 0, 1
            inputs: Any = self._images(len(labels))
            if model.reads_frames:
                samples = self._runner.samples
                inputs = [samples.frames(row % len(samples)) for row in range(len(labels))]
            if model.extractors():
                some = [
                    self._extracted(ModelSpec(e, spec.pretrained))[1] for e in model.extractors()
                ]
                inputs = np.stack(some, axis=1)[np.arange(len(labels)) % len(some[0])]
            _warm_up(fit := partial(model.fit, inputs, labels), context)
            seconds, weights, _ = _time_fit(fit, context)
            if weights is None:  # cut short, so fit the least there is to see their size
                brief = replace(
                    model, **{n: 1 for n in ("epochs", "steps") if getattr(model, n, 0)}
                )
                weights = brief.fit(inputs[:2], labels[:2], context)
            load, predict = _timed(lambda: model.predictor(weights, context))
            applied = inputs[:APPLIED]
            each = _timed(lambda: predict(applied))[0] / len(applied)
            size = sum(array.nbytes for array in weights.values())
            return _Timing(Cost(seconds, size), each, len(labels), load)

        return self._once((id(spec.model), type(taught), len(taught.codes).bit_length()), measure)

    def _restorer(self, spec: ModelSpec, occlusions: tuple[Occlusion, ...], count: int) -> _Timing:
        def measure() -> _Timing:
            context, images = self._runner.context(spec.key, spec.pretrained), self._images(count)
            fit = partial(spec.model.fit, images, occlusions)
            self._once(id(spec.model), lambda: _warm_up(fit, context))  # not for each occlusion
            seconds, done, cut = _time_fit(fit, context)
            masks = occlusions[0].masks(images[:APPLIED])
            hidden = hide(images[:APPLIED], masks)
            each = _timed(lambda: (done or cut)(hidden, masks))[0] / len(hidden)
            return _Timing(Cost(seconds), each, count)

        kind = (id(spec.model), occlusions[0].family, len(occlusions), count.bit_length())
        return self._once(kind, measure)

    def _extracted(self, spec: ModelSpec) -> tuple[float, Array]:
        def measure() -> tuple[float, Array]:
            extract = spec.model.load(self._runner.context(spec.key, spec.pretrained))
            seconds, features = _timed(lambda: extract(self._images(8)))
            return seconds / 8, features

        return self._once(spec.key, measure)

    def _measuring(self, occlusion: Occlusion) -> float:
        def measure() -> float:
            images = self._images(APPLIED)
            masks = occlusion.masks(images)
            return _timed(lambda: quality(images, hide(images, masks), masks))[0] / APPLIED

        return self._once("quality", measure)

    def _images(self, count: int) -> Images:
        return self._runner.samples.images(Rows(np.arange(count) % len(self._runner.samples), ""))

    def _once(self, name: Any, measure: Callable[[], Any]) -> Any:
        if name not in self._known:
            self._known[name] = measure()
        return self._known[name]


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    work()  # the first call also imports libraries and chooses kernels
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def _warm_up(fit: Callable[[Context], Any], context: Context) -> None:
    """Begins a fit, since the first one also imports libraries and chooses kernels."""
    _time_fit(fit, context, seconds=0)


def _time_fit(
    fit: Callable[[Context], Any], context: Context, seconds: float = TIMED_SECONDS
) -> tuple[float, Any, Any]:
    """Returns the seconds of a whole fit, and its result or, if cut short, the model so far."""
    marks: list[tuple[float, float, Any]] = []

    def report(done: float, apply: Any) -> None:
        marks.append((time.process_time(), done, apply))
        if len(marks) > 2 and marks[-1][0] - marks[0][0] >= seconds:
            raise _EnoughError

    start, result = time.process_time(), None
    try:
        result = fit(replace(context, report=report))
    except (_EnoughError, DivergedError):
        if len(marks) < 2:
            return 0.0, None, None
    if result is not None:
        return time.process_time() - start, result, None
    (first, begun, _), (last, done, apply) = marks[0], marks[-1]
    return first - start + (last - first) / (done - begun) * (1 - begun), None, apply
