"""bfloat16, where the hardware has it and the network bears it."""

import copy
from functools import cache

import torch
from torch import Tensor, nn

from gaitray.model import Context
from gaitray.training.batch_norm import BatchNorm
from gaitray.training.device import same_random_numbers

_TOLERANCE = 0.1  # of the output's length


@cache
def has_bf16(device: str) -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if torch.device(device).type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def autocast(device: str, enabled: bool) -> torch.autocast:
    return torch.autocast(torch.device(device).type, torch.bfloat16, enabled=enabled)


class Forward:
    """A network's training pass, with float32 output. Its first batch is tried both ways."""

    def __init__(self, network: nn.Module, context: Context) -> None:
        self._network, self._context = network, context
        self._bf16: bool | None = None

    def __call__(self, *inputs: Tensor) -> Tensor:
        if self._bf16 is None:
            self._bf16 = has_bf16(self._context.device) and self._bears_bf16(inputs)
        with autocast(self._context.device, self._bf16):
            return self._network(*inputs).float()

    def _bears_bf16(self, inputs: tuple[Tensor, ...]) -> bool:
        device = self._context.device
        twin = copy.deepcopy(self._network).eval()  # dropout may draw differently in each precision
        for module in twin.modules():
            module.training = isinstance(module, BatchNorm)

        def output(bf16: bool) -> Tensor:
            with same_random_numbers(device), torch.no_grad(), autocast(device, bf16):
                return twin(*inputs).float()

        exact = output(False)
        try:
            if (output(True) - exact).norm() <= _TOLERANCE * exact.norm():
                return True
            reason = "it changes the network's output"
        except RuntimeError as error:
            reason = str(error).partition("\n")[0]
        self._context.tell(f"Training in float32, since bfloat16 cannot be used: {reason}")
        return False
