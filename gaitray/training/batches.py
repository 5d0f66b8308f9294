"""Data that stays on the device, and the order in which training sees it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gaitray.arrays import Array


def resident(array: Array, device: str) -> Tensor:
    """Copies an array to the device in its own type: bytes stay bytes until a batch is drawn."""
    return torch.tensor(array.copy() if min(array.strides) < 0 else array, device=device)


def shuffles(count: int, batch_size: int) -> Iterator[Tensor]:
    """Yields endless batches of indices, through one shuffle of `range(count)` after another.

    A batch runs on into the next shuffle, so all are full: a last batch of one image would break
    batch norm, and every new shape costs a new kernel.
    """
    waiting = torch.empty(0, dtype=torch.long)
    while True:
        while len(waiting) < batch_size:
            waiting = torch.cat([waiting, torch.randperm(count)])
        yield waiting[:batch_size]
        waiting = waiting[batch_size:]


def sampled(sampler: Callable[[np.random.Generator], Iterable], device: str) -> Iterator[Tensor]:
    """Yields a sampler's batches on the device. It is called again whenever they run out."""
    seed = int(torch.randint(2**62, ()))
    rng, state = np.random.default_rng(seed), torch.Generator().manual_seed(seed).get_state()
    source: Iterator[Any] = iter(())
    while True:
        # Its own random numbers, so that drawing batches ahead of their steps changes neither.
        with torch.random.fork_rng([]):
            torch.set_rng_state(state)
            drawn = _copies(source) or _copies(source := iter(sampler(rng)))
            state = torch.get_rng_state()
        yield from torch.cat(drawn).to(device).split(list(map(len, drawn)))


def _copies(batches: Iterator[Any]) -> list[Tensor]:
    """Takes many batches at once, since each transfer makes the processor wait for the GPU."""
    return [torch.as_tensor(batch).long().clone() for batch in islice(batches, 64)]
