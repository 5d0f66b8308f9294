"""Batch norm's statistics, measured on the weights as they stand."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

BatchNorm = nn.modules.batchnorm._BatchNorm


def settle(network: nn.Module, batches: Iterable[Tensor]) -> None:
    """Running averages trail the weights, at times so far that a good network predicts at chance.

    Training never reads them. Unlike `swa_utils.update_bn`, this leaves frozen layers alone.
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
