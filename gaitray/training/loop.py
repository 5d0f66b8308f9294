"""The optimiser and the step loop."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from gaitray.model import Context, DivergedError


def adam(
    parameters: Iterable[nn.Parameter],
    learning_rate: float,
    betas: tuple[float, float] = (0.9, 0.999),
    weight_decay: float = 0.0,
) -> torch.optim.Optimizer:
    """Adam in one kernel, with decoupled weight decay. Place the network first."""
    return torch.optim.AdamW(
        parameters, learning_rate, betas, weight_decay=weight_decay, fused=True
    )


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    """One update of the optimiser's parameters. No other parameter's gradient is computed."""
    optimiser.zero_grad()
    groups = optimiser.param_groups
    loss.backward(inputs=[p for group in groups for p in group["params"] if p.requires_grad])
    optimiser.step()


def train(
    step: Callable[[], Tensor], steps: int, context: Context, apply: Callable[..., Any]
) -> None:
    """Call `step`, which updates the model and returns its loss, and report after each call.

    Run it inside `seeded`. `apply` evaluates the model as it stands; build it on `infer`.
    """
    for done in range(1, steps + 1):
        if not step().isfinite().all():
            raise DivergedError(
                f"the loss is not finite at step {done} of {steps}; lower the learning rate"
            )
        context.report(done / steps, apply)
