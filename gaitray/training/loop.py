"""The loop that every network trains in."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import torch
from torch import Tensor

from gaitray.model import Context, DivergedError
from gaitray.training.checkpoint import LoopCheckpoint
from gaitray.training.device import noting_nondeterminism, random_state, set_random_state
from gaitray.training.learner import Learner
from gaitray.training.replay import Step, replayed

_DRY_RUN_STEPS = 3
_FEWEST_REPLAYED = 30  # steps; a shorter fit would not repay the dry runs
_GPU_CHECKS_EVERY = 32  # steps; looking at a loss makes the processor wait for the GPU
_CURVE_POINTS = 200


def train(
    step: Step,
    batches: Iterator[Tensor],
    steps: int,
    context: Context,
    current: Callable[[], Callable[..., Any]],
    learners: Sequence[Learner],
    model: Any,
) -> None:
    """Takes a step on each batch, and reports, logs and checkpoints. Run it inside `seeded`.

    `current()` returns a function, built on `infer`, that applies the `model` as it stands. The
    step changes only the `learners`. If `model.replayable`, it launches the same kernels each time.
    """
    device, on_gpu = context.device, torch.device(context.device).type == "cuda"
    # A fit may run several loops. Each counts on from the last, and an interrupted fit from 0.
    before = vars(context.checkpoints).pop("_steps_before", 0)
    checkpoint = LoopCheckpoint([repr(model), before, steps], learners, context)
    curve, start = _LossCurve(steps, before, context), 0
    if saved := checkpoint.restore():
        start, curve.sums = saved["done"], saved["losses"]
        next(islice(batches, start - 1, None))  # a sampler has no state to save: draw them again
        set_random_state(saved["random"], device)
        curve.check_and_log(start)
    if on_gpu and getattr(model, "replayable", False) and steps - start >= _FEWEST_REPLAYED:
        first = list(islice(batches, _DRY_RUN_STEPS))
        step, batches = replayed(step, learners, first, context), chain(first, batches)
    with noting_nondeterminism(context):
        for done, batch in enumerate(islice(batches, steps - start), start + 1):
            curve.add(done, step(batch))
            # A long fit also saves each loop's end, where its next loop starts from.
            due = context.checkpoints.due() or (done == steps and checkpoint.in_use)
            saves = due and checkpoint.usable
            if saves or not on_gpu or done % _GPU_CHECKS_EVERY == 0 or done == steps:
                curve.check_and_log(done)
            if saves:
                checkpoint.save(done=done, losses=curve.sums, random=random_state(device))
            context.report(done / steps, lambda *inputs: current()(*inputs))
    for learner in learners:
        learner.network.zero_grad()  # frees the gradients, and with them a graph's memory
    vars(context.checkpoints)["_steps_before"] = before + steps


class _LossCurve:
    """Sums the losses of equal runs of steps, on the device, and logs each run's mean."""

    def __init__(self, steps: int, before: int, context: Context) -> None:
        self._steps, self._before, self._log = steps, before, context.log
        self._run, self._logged = math.ceil(steps / _CURVE_POINTS), 0
        points = math.ceil(steps / self._run)
        self.sums = torch.zeros(points, dtype=torch.float64, device=context.device)

    def add(self, done: int, loss: Tensor) -> None:
        self.sums[(done - 1) // self._run].add_(loss)

    def check_and_log(self, done: int) -> None:
        """Raises DivergedError, or logs the runs that are complete. It waits for the GPU, once."""
        for total in self.sums[self._logged // self._run :].tolist():
            if not math.isfinite(total):
                raise DivergedError(
                    f"the loss is not finite by step {done} of {self._steps}; "
                    "lower the learning rate"
                )
            end = min(self._logged + self._run, self._steps)
            if end > done:
                return
            self._log("loss", self._before + end, total / (end - self._logged))
            self._logged = end
