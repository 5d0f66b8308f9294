"""A network in training, with its optimiser and its schedule of learning rates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import LBFGS, Optimizer, lr_scheduler

from gaitray.model import Context
from gaitray.training.precision import bears_bf16, run


@dataclass
class Learner:
    network: nn.Module
    context: Context
    optimiser: Optimizer
    schedule: Any = None
    bf16: bool | None = None  # decided on the first batch

    def __post_init__(self) -> None:
        if isinstance(self.optimiser, LBFGS):  # it cannot flatten channels-last gradients
            self.network.to(memory_format=torch.contiguous_format)

    def __call__(self, *inputs: Tensor) -> Any:
        """Runs the network's training pass. Its outputs are float32."""
        if self.bf16 is None:
            self.bf16 = bears_bf16(self.network, inputs, self.context)
        return run(self.network, inputs, self.context.device, self.bf16)

    def descend(self, loss_of: Callable[[], Tensor]) -> Tensor:
        """Updates this network alone, and returns the loss. L-BFGS calls `loss_of` repeatedly."""
        own = [p for each in self.optimiser.param_groups for p in each["params"] if p.requires_grad]

        def closure() -> Any:
            self.network.zero_grad()
            (loss := loss_of()).backward(inputs=own)
            return loss.detach()

        loss: Any = self.optimiser.step(closure)
        if self.schedule is not None:
            watches_loss = isinstance(self.schedule, lr_scheduler.ReduceLROnPlateau)
            self.schedule.step(*([loss] if watches_loss else []))
        return loss
