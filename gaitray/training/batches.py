"""Data that stays on the device, and the order in which training sees it."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from gaitray.arrays import Array


def resident(array: Array, device: str) -> Tensor:
    """A copy on the device, in the array's own type: bytes stay bytes until a batch is drawn."""
    return torch.tensor(array.copy() if min(array.strides) < 0 else array, device=device)


def resize(pixels: Tensor, shape: tuple[int, int]) -> Tensor:
    """Floats [image, channel, height, width], scaled bilinearly and without aliasing."""
    if pixels.shape[-2:] == shape:
        return pixels
    shrinks = shape[0] < pixels.shape[-2] or shape[1] < pixels.shape[-1]
    return functional.interpolate(pixels, shape, mode="bilinear", antialias=shrinks)


def to_pixels(images: Tensor, size: int | None = None) -> Tensor:
    """Bytes [image, height, width] as floats [image, 1, size, size] in [0, 1]."""
    pixels = images[:, None] / 255
    return pixels if size is None else resize(pixels, (size, size))


def to_images(pixels: Tensor) -> Tensor:
    """The inverse of `to_pixels`, clipped to the range of a byte."""
    return (pixels[:, 0].float() * 255).round().clamp(0, 255).to(torch.uint8)


def shuffled_batches(count: int, batch_size: int, device: str) -> Iterator[Tensor]:
    """Endless batches of indices, through one shuffle of `range(count)` after another.

    A batch runs on into the next shuffle, so all are full: a last batch of one image would break
    batch norm, and every new shape costs a new kernel.
    """
    # Its own generator, so that drawing batches ahead of their steps changes neither.
    generator = torch.Generator().manual_seed(int(torch.randint(2**62, ())))
    waiting = torch.empty(0, dtype=torch.long, device=device)
    while True:
        while len(waiting) < batch_size:
            waiting = torch.cat([waiting, torch.randperm(count, generator=generator).to(device)])
        yield waiting[:batch_size]
        waiting = waiting[batch_size:]
