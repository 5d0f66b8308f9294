"""bfloat16, where the hardware has it and the network bears it."""

import copy
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

from gaitray.model import Context
from gaitray.training.device import same_random_numbers

BatchNorm = nn.modules.batchnorm._BatchNorm
_TOLERANCE = 0.1  # of the output's length


@cache
def has_bf16(device: str) -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if torch.device(device).type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def autocast(device: str, enabled: bool) -> AbstractContextManager:
    return torch.autocast(torch.device(device).type, torch.bfloat16) if enabled else nullcontext()


def run(network: nn.Module, inputs: tuple[Tensor, ...], device: str, bf16: bool) -> Any:
    """Returns the network's output, or its tuple or dict of outputs, in float32."""
    with autocast(device, bf16):
        return tree_map_only(Tensor, Tensor.float, network(*inputs))


def bears_bf16(network: nn.Module, inputs: tuple[Tensor, ...], context: Context) -> bool:
    """Whether to train in bfloat16, judged by running this batch in both precisions."""
    if not has_bf16(context.device):
        return False
    twin = copy.deepcopy(network)
    for module in twin.modules():  # dropout may draw differently in each precision
        module.training = isinstance(module, BatchNorm)

    def outputs(bf16: bool) -> list[Tensor]:
        with same_random_numbers(context.device), torch.no_grad():
            leaves = tree_leaves(run(twin, inputs, context.device, bf16))
        return [leaf for leaf in leaves if isinstance(leaf, Tensor)]

    exact = outputs(False)
    try:
        pairs = zip(outputs(True), exact, strict=True)
        if all((rough - fine).norm() <= _TOLERANCE * fine.norm() for rough, fine in pairs):
            return True
        reason = "it changes the network's output"
    except torch.OutOfMemoryError:
        raise  # the precision, and so the result, must not depend on the job's share of a card
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
    context.tell(f"Training in float32, since bfloat16 cannot be used: {reason}")
    return False
