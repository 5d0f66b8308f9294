"""The networks of `gan`, and their adversarial training."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import fold, l1_loss, softplus

from gaitray.arrays import Array, Images, Masks, Weights
from gaitray.images import resize
from gaitray.model import Context
from gaitray.occlusion import Occlusion, hide
from gaitray.restorers.base import Restore
from gaitray.training.adam import Adam
from gaitray.training.batches import resident, sampled, shuffles
from gaitray.training.device import load_weights, place, seeded, weights_of
from gaitray.training.inference import infer, settle
from gaitray.training.learner import Learner
from gaitray.training.loop import train
from gaitray.training.pixels import to_images, to_pixels

if TYPE_CHECKING:
    from gaitray.restorers.gan import Gan

CALIBRATION_IMAGES = 64


def learn(gan: "Gan", images: Images, occlusions: Sequence[Occlusion], context: Context) -> Weights:
    device, weight, pairs = context.device, gan.l1_weight, len(images) * len(occlusions)
    steps = gan.steps_for(pairs)
    # Only the pairs that training will reach are made.
    chosen = np.random.default_rng(context.seed).permutation(pairs)[: steps * gan.batch_size]
    rows, kinds = np.divmod(chosen, len(occlusions))
    inputs = resident(_occlude(images, rows, [occlusions[k] for k in kinds], gan.size), device)
    targets, target_of = resident(resize(images, gan.size), device), resident(rows, device)

    with seeded(context):
        generator = place(Generator(gan.width, gan.kernel_for(occlusions)), device)
        critic = place(discriminator(gan.width, gan.size), device)
        draw, judge = (
            Learner(net, context, Adam(net.parameters(), gan.learning_rate, betas=(0.5, 0.999)))
            for net in (generator, critic)
        )

        def bce(pixels: Tensor, real: bool) -> Tensor:
            return softplus(-judge(pixels) if real else judge(pixels)).mean()

        def step(batch: Tensor) -> Tensor:
            clean, fake = _signed(targets[target_of[batch]]), draw(_signed(inputs[batch]))
            loss = judge.descend(lambda: bce(clean, True) + bce(fake.detach(), False))
            return loss + draw.descend(lambda: bce(fake, True) + weight * l1_loss(fake, clean))

        calibration = _signed(inputs[np.arange(CALIBRATION_IMAGES) % len(inputs)])

        def settled() -> Restore:
            settle(generator, [calibration])
            return _restoring(generator, gan.size, device)

        batches = sampled(lambda _: shuffles(len(inputs), gan.batch_size), device)
        train(step, batches, steps, context, settled, [draw, judge], gan)
        settled()
    return weights_of(generator)


def load(gan: "Gan", weights: Weights, context: Context) -> Restore:
    with seeded(context):
        generator = Generator(gan.width, kernel=weights["last.weight"].shape[-1])
    load_weights(generator, weights)
    return _restoring(place(generator, context.device), gan.size, context.device)


def _restoring(generator: nn.Module, size: int, device: str) -> Restore:
    def redraw(batch: Tensor) -> Tensor:
        return to_images((generator(_signed(batch)).float() + 1) / 2)

    def restore(occluded: Images, masks: Masks) -> Images:
        small = resize(hide(occluded, masks), size)
        return resize(infer(generator, redraw, small, device=device), occluded.shape[-1])

    return restore


def _signed(images: Tensor) -> Tensor:
    return (to_pixels(images) * 2 - 1).to(memory_format=torch.channels_last)


def _occlude(images: Images, rows: Array, occlusions: Sequence[Occlusion], size: int) -> Images:
    occluded = np.empty((len(rows), size, size), np.uint8)
    for index, (row, occlusion) in enumerate(zip(rows, occlusions, strict=True)):
        occluded[index] = resize(occlusion.occlude(images[row])[None], size)[0]
    return occluded


class Generator(nn.Module):
    """A U-Net from images in [-1, 1] to images in [-1, 1]."""

    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        widths = [width, width, 2 * width, 2 * width]  # at 1/2, 1/4, 1/8 and 1/16 of the size
        self.down = nn.ModuleList(
            _activated(nn.Conv2d(before, after, kernel, 2, (kernel - 1) // 2, bias=False))
            for before, after in pairwise([1, *widths])
        )
        self.middle = nn.Sequential(
            nn.ZeroPad2d(((kernel - 1) // 2, kernel // 2) * 2),
            _activated(nn.Conv2d(widths[-1], widths[-1], kernel, bias=False)),
        )
        self.up = nn.ModuleList(
            _activated(_doubling(2 * before, after, kernel))
            for before, after in pairwise(widths[::-1])
        )
        self.last = _doubling(2 * width, 1, kernel)
        self.apply(_initialise)
        # A GEI is mostly black. Starting from grey, a short run is spent on the background.
        self.last.bias = nn.Parameter(torch.tensor([-1.5]))

    def forward(self, pixels: Tensor) -> Tensor:
        skips = []
        for layer in self.down:
            pixels = layer(pixels)
            skips.append(pixels)
        pixels = self.middle(pixels)
        for layer in self.up:
            pixels = layer(torch.cat([pixels, skips.pop()], dim=1))
        return _to_grey(self.last, pixels, skips.pop()).tanh()


def _to_grey(layer: Any, *parts: Tensor) -> Tensor:
    """Applies the layer to the joined parts. Torch is slow with one output channel."""
    height, width = parts[0].shape[2:]
    taps = layer.weight.flatten(1).chunk(len(parts))
    patches: Any = sum(part.flatten(2).mT @ own for part, own in zip(parts, taps, strict=True))
    shape = {"kernel_size": layer.kernel_size, "padding": layer.padding, "stride": layer.stride}
    return fold(patches.mT.float(), (2 * height, 2 * width), **shape) + layer.bias


def discriminator(width: int, size: int) -> nn.Module:
    """Builds a network from images to the logit that each is real."""
    widths = [1, width // 2 or 1, width, 2 * width]
    layers: list[nn.Module] = []
    for before, after in pairwise(widths):
        layers += [
            nn.Conv2d(before, after, 3, 2, 1, bias=False),
            nn.BatchNorm2d(after),
            nn.LeakyReLU(0.2, inplace=True),
        ]
    features = widths[-1] * (size // 8) ** 2
    network = nn.Sequential(*layers, nn.Dropout(0.3), nn.Flatten(), nn.Linear(features, 1))
    return network.apply(_initialise)


def _activated(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Module:
    return nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels), nn.ReLU(inplace=True))


def _doubling(before: int, after: int, kernel: int) -> nn.ConvTranspose2d:
    return nn.ConvTranspose2d(before, after, kernel, 2, (kernel - 1) // 2, kernel % 2, bias=False)


def _initialise(module: nn.Module) -> None:
    if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
        nn.init.normal_(module.weight, std=0.02)
