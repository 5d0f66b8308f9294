"""Adam in one kernel, with decoupled weight decay."""

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw


class Adam:
    """Updates a network that is already on its device.

    `torch.optim.AdamW` would import the compiler, which takes seconds, and make its state only at
    the first step, too late for a rehearsal to put it back.
    """

    def __init__(
        self,
        network: nn.Module,
        learning_rate: float,
        betas: tuple[float, float] = (0.9, 0.999),
        weight_decay: float = 0.0,
    ) -> None:
        self.network, self.learning_rate = network, learning_rate
        self._betas, self._weight_decay = betas, weight_decay
        self._moments = {
            p: (torch.zeros_like(p), torch.zeros_like(p), torch.zeros((), device=p.device))
            for p in network.parameters()
            if p.requires_grad
        }

    def descend(self, loss: Tensor) -> None:
        """One update. No other network's gradients are computed."""
        self.network.zero_grad()
        loss.backward(inputs=list(self._moments))
        used = [(p, p.grad, *moments) for p, moments in self._moments.items() if p.grad is not None]
        weights, gradients, means, squares, steps = map(list, zip(*used, strict=True))
        with torch.no_grad():
            adamw(
                *(weights, gradients, means, squares, [], steps),
                fused=True,
                amsgrad=False,
                beta1=self._betas[0],
                beta2=self._betas[1],
                lr=self.learning_rate,
                weight_decay=self._weight_decay,
                eps=1e-8,
                maximize=False,
            )

    def state(self) -> list[Tensor]:
        """Every tensor that a training step changes."""
        moments = [tensor for tensors in self._moments.values() for tensor in tensors]
        return [*self.network.state_dict().values(), *moments]
