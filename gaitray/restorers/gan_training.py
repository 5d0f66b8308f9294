"""The adversarial training of `gan`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import l1_loss, softplus

from gaitray.arrays import Array, Images, Masks
from gaitray.images import resize
from gaitray.model import Context
from gaitray.occlusion import Occlusion, hide
from gaitray.restorers.base import Restore
from gaitray.restorers.gan_networks import Generator, discriminator
from gaitray.training.adam import Adam
from gaitray.training.batch_norm import settle
from gaitray.training.batches import resident, sampled, shuffles, to_images, to_pixels
from gaitray.training.device import place, seeded
from gaitray.training.inference import infer
from gaitray.training.learner import Learner
from gaitray.training.loop import train

if TYPE_CHECKING:
    from gaitray.restorers.gan import Gan

CALIBRATION_IMAGES = 64


def fit_gan(
    gan: "Gan", images: Images, occlusions: Sequence[Occlusion], context: Context
) -> Restore:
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

        def redraw(batch: Tensor) -> Tensor:
            return to_images((generator(_signed(batch)).float() + 1) / 2)

        def restore(occluded: Images, masks: Masks) -> Images:
            small = resize(hide(occluded, masks), gan.size)
            return resize(infer(generator, redraw, small, device=device), occluded.shape[-1])

        def restore_midway(occluded: Images, masks: Masks) -> Images:
            settle(generator, [calibration])
            return restore(occluded, masks)

        batches = sampled(lambda _: shuffles(len(inputs), gan.batch_size), device)
        train(step, batches, steps, context, restore_midway, [draw, judge], replayable=True)
        settle(generator, [calibration])
    return restore


def _signed(images: Tensor) -> Tensor:
    return (to_pixels(images) * 2 - 1).to(memory_format=torch.channels_last)


def _occlude(images: Images, rows: Array, occlusions: Sequence[Occlusion], size: int) -> Images:
    occluded = np.empty((len(rows), size, size), np.uint8)
    for index, (row, occlusion) in enumerate(zip(rows, occlusions, strict=True)):
        image = images[row, None]
        occluded[index] = resize(hide(image, occlusion.masks(image)), size)[0]
    return occluded
