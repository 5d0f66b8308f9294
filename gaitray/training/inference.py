"""Applying a network to any number of inputs in bounded memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from gaitray.arrays import Array
from gaitray.model import DivergedError
from gaitray.training.batches import resident
from gaitray.training.precision import autocast, has_bf16

_GPU_CHUNKS = 4  # taken at once, since each costs a GPU a round of launches


def infer(
    network: nn.Module,
    function: Callable[..., Tensor],
    *inputs: Array,
    device: str,
    chunk: int = 16,
) -> Array:
    """`function(*tensors)` over chunks of the inputs, with `network` in evaluation mode.

    Kernels round differently at different batch sizes, so the last chunk is padded to full size:
    a result never depends on how many inputs came with it.
    """
    count, chunk = len(inputs[0]), chunk if device == "cpu" else _GPU_CHUNKS * chunk
    results = np.empty(0)
    with _evaluating(network, device):
        for start in range(0, count, chunk):
            rows = np.arange(start, start + chunk).clip(max=count - 1)
            output = function(*(resident(array[rows], device) for array in inputs))
            if not output.isfinite().all():
                raise DivergedError("the network's output is not finite")
            if output.dtype == torch.bfloat16:
                output = output.float()
            values = output[: count - start].cpu().numpy()
            if start == 0:
                results = np.empty((count, *values.shape[1:]), values.dtype)
            results[start : start + chunk] = values
    return results


@contextmanager
def _evaluating(network: nn.Module, device: str) -> Iterator[None]:
    """Inference in the midst of training: each module gets its own mode back afterwards."""
    modes = {module: module.training for module in network.modules()}
    network.eval()
    try:
        # A GPU waits for launches here, not for arithmetic, so it keeps float32.
        with torch.no_grad(), autocast(device, device == "cpu" and has_bf16(device)):
            yield
    finally:
        for module, training in modes.items():
            module.training = training
