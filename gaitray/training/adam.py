"""Adam in one kernel, with decoupled weight decay."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class Adam(torch.optim.Optimizer):
    """Does what `torch.optim.AdamW` does, for parameters that are already on their device.

    That class imports the compiler, which takes seconds, and makes its state only at the first
    step, too late for a CUDA graph's dry runs to put it back.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float, **settings: Any) -> None:
        state = {
            p: {"mean": torch.zeros_like(p), "square": torch.zeros_like(p), "step": p.new_zeros(())}
            for p in parameters
            if p.requires_grad
        }
        defaults = {"lr": lr, "betas": (0.9, 0.999), "weight_decay": 0.0, "fused": True} | settings
        groups = [defaults | {"params": list(state)}]
        self.__setstate__({"defaults": defaults, "state": state, "param_groups": groups})

    def step(self, closure: Any) -> Any:  # type: ignore[override]
        loss, [group] = closure(), self.param_groups
        used = [(p, p.grad, *self.state[p].values()) for p in group["params"] if p.grad is not None]
        weights, gradients, means, squares, steps = (
            list(map(_as_stored, column)) for column in zip(*used, strict=True)
        )
        settings = {name: group[name] for name in ("lr", "weight_decay", "fused")}
        settings |= {"beta1": group["betas"][0], "beta2": group["betas"][1], "eps": 1e-8}
        tensors = weights, gradients, means, squares, steps[:0], steps
        with torch.no_grad():
            adamw(*tensors, **settings, amsgrad=False, maximize=False)
        return loss


def _as_stored(values: Tensor) -> Tensor:
    """Views channels-last values as contiguous, or a processor's kernel would copy them."""
    return values if values.is_contiguous() or values.ndim != 4 else values.data.permute(0, 2, 3, 1)
