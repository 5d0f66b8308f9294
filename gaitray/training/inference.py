"""Applying a trained network: its batch-norm statistics, and any number of inputs."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor, nn

from gaitray.arrays import Array
from gaitray.model import DivergedError
from gaitray.training.batches import resident
from gaitray.training.device import repeatable
from gaitray.training.precision import BatchNorm, autocast, has_bf16

_GPU_CHUNKS = 4  # taken at once, since each costs a GPU a round of launches


def infer(
    network: nn.Module,
    function: Callable[..., Tensor],
    *inputs: Array,
    device: str,
    chunk: int = 16,
) -> Array:
    """Applies `function` to chunks of the inputs, with `network` in evaluation mode.

    Kernels round differently at different batch sizes, so the last chunk is padded to full size:
    a result never depends on how many inputs came with it.
    """
    count, chunk = len(inputs[0]), chunk if device == "cpu" else _GPU_CHUNKS * chunk
    results = np.empty(0)
    modes = {module: module.training for module in network.modules()}
    network.eval()
    try:
        # A GPU waits for launches here, not for arithmetic, so it keeps float32.
        bf16 = device == "cpu" and has_bf16(device)
        with torch.no_grad(), repeatable(device), autocast(device, bf16):
            for start in range(0, count, chunk):
                rows = np.arange(start, start + chunk).clip(max=count - 1)
                output = function(*(resident(array[rows], device) for array in inputs)).cpu()
                if not output.isfinite().all():
                    raise DivergedError("the network's output is not finite")
                values = (output.float() if output.dtype == torch.bfloat16 else output).numpy()
                if start == 0:
                    results = np.empty((count, *values.shape[1:]), values.dtype)
                results[start : start + chunk] = values[: count - start]
    finally:  # training may go on
        for module, training in modes.items():
            module.training = training
    return results


def settle(network: nn.Module, batches: Iterable[Tensor]) -> None:
    """Measures batch norm's statistics afresh, except in frozen layers. Training never reads them.

    Running averages trail the weights, at times so far that a good network predicts at chance.
    """
    norms = {m: m.momentum for m in network.modules() if isinstance(m, BatchNorm) and m.training}
    for norm in norms:
        norm.reset_running_stats()
        norm.momentum = None  # a plain average
    with torch.no_grad():
        for batch in batches if norms else ():
            network(batch)
    for norm, momentum in norms.items():
        norm.momentum = momentum
