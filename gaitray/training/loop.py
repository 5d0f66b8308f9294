"""The step loop."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import torch
from torch import Tensor

from gaitray.model import Context, DivergedError
from gaitray.training.learner import Learner
from gaitray.training.replay import Step, replayed

_DRY_RUN_STEPS = 3
_FEWEST_REPLAYED = 30  # steps; a shorter fit would not repay the dry runs
_GPU_CHECKS_EVERY = 32  # steps; looking at a loss makes the processor wait for the GPU


def train(
    step: Step,
    batches: Iterator[Tensor],
    steps: int,
    context: Context,
    current: Callable[[], Callable[..., Any]],
    learners: Sequence[Learner],
    replayable: bool = False,
) -> None:
    """Takes a step on each batch, and reports after it. Run it inside `seeded`.

    `current()` returns a function, built on `infer`, that applies the model as it stands. The step
    changes only the `learners`. It is `replayable` if it launches the same kernels every time.
    """
    on_gpu = torch.device(context.device).type == "cuda"
    if on_gpu and replayable and steps >= _FEWEST_REPLAYED:
        first = list(islice(batches, _DRY_RUN_STEPS))
        step, batches = replayed(step, learners, first, context), chain(first, batches)
    total = torch.zeros((), dtype=torch.float64, device=context.device)
    for done, batch in enumerate(islice(batches, steps), 1):
        total += step(batch)
        due = not on_gpu or done % _GPU_CHECKS_EVERY == 0 or done == steps
        if due and not total.isfinite():
            raise DivergedError(
                f"the loss is not finite by step {done} of {steps}; lower the learning rate"
            )
        context.report(done / steps, lambda *inputs: current()(*inputs))
