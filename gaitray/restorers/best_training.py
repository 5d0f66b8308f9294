"""How `best` is trained and applied."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR

from gaitray.arrays import Images, Masks
from gaitray.images import resize
from gaitray.model import Context
from gaitray.occlusion import Occlusion
from gaitray.restorers.base import Restore
from gaitray.restorers.corrector import Corrector
from gaitray.restorers.field import Field
from gaitray.restorers.linear import Linear
from gaitray.restorers.rehearsal import at_most, folds, masks_in_turn, shrink
from gaitray.restorers.warps import enlarge
from gaitray.training.adam import Adam
from gaitray.training.batches import resident, sampled, shuffles, to_images, to_pixels
from gaitray.training.convolutions import accelerate
from gaitray.training.device import place, seeded
from gaitray.training.inference import infer
from gaitray.training.learner import Learner
from gaitray.training.loop import train

if TYPE_CHECKING:
    from gaitray.restorers.best import Best

BATCH_SIZE = 16
EXAMPLES_PER_FOLD = 512
WARM_UP_STEPS = 20
TRUST = 0.6  # share of the correction applied: the network is too sure of its few subjects


def fit_best(
    best: "Best", images: Images, occlusions: Sequence[Occlusion], context: Context
) -> Restore:
    images = at_most(best.max_images, images)
    device, size = context.device, min(best.size, images.shape[-1])
    linear = Linear().fit(images, occlusions, context) if size < images.shape[-1] else None
    pixels = to_pixels(resident(resize(images, size), device))
    mean = pixels.mean(dim=0, keepdim=True)

    with seeded(context):
        field = Field(pixels)
        examples = _rehearse(pixels, occlusions, images.shape[-1])
        network = place(accelerate(Corrector(best.width)), device)
        adam = Adam(network.parameters(), best.learning_rate, betas=(0.9, 0.99), weight_decay=0.01)
        schedule = LambdaLR(adam, lambda n: min((n + 1) / WARM_UP_STEPS, 1 - n / best.steps))
        learner = Learner(network, context, adam, schedule)

        def step(indices: Tensor) -> Tensor:
            batch = torch.cat([examples[indices], mean.expand(BATCH_SIZE, -1, -1, -1)], dim=1)
            # Mirrored and shifted, the network must learn how outlines run, not where they were.
            batch = batch.roll(schedule.last_epoch % 2, dims=3)
            batch[::2] = batch[::2].flip(3)
            clean, *inputs = batch.split(1, dim=1)
            return learner.descend(lambda: _negative_psnr(learner(*inputs), clean))

        def correct(estimates: Tensor, masks: Tensor) -> Tensor:
            inputs = estimates, masks[:, None].float(), mean
            mirrored = network(*(tensor.flip(3) for tensor in inputs)).flip(3)
            return to_images(estimates.lerp((network(*inputs) + mirrored) / 2, TRUST))

        def fill(occluded: Images, masks: Masks) -> Images:
            estimates = field.complete(to_pixels(resident(occluded, device)), masks)
            return infer(network, correct, estimates.cpu().numpy(), masks, device=device)

        def restore(occluded: Images, masks: Masks) -> Images:
            if linear is None:
                return fill(occluded, masks)
            # Scaling up would blur, so only the difference from a full-size estimate is scaled.
            # That one saw finer evidence, so the two meet halfway.
            restored = linear(occluded, masks)
            small = resize(restored, size)
            changes = fill(small, shrink(masks, size)).astype(np.float32) - small
            for image, mask, change in zip(restored, masks, changes, strict=True):
                better = image + resize(change[None], len(image))[0] / 2
                image[mask] = better[mask].round().clip(0, 255)
            return restored

        batches = sampled(lambda _: shuffles(len(examples), BATCH_SIZE), device)
        train(step, batches, best.steps, context, restore, [learner])
    return restore


def _rehearse(pixels: Tensor, occlusions: Sequence[Occlusion], full_size: int) -> Tensor:
    """[example, (clean, estimate, mask), size, size].

    Each estimate comes from a field that did not see the image, so it errs as a test one will.
    """
    examples = []
    for rest, held in folds(len(pixels)):
        clean = enlarge(pixels[held], EXAMPLES_PER_FOLD)
        images = resize(to_images(clean).cpu().numpy(), full_size)
        masks = shrink(masks_in_turn(images, occlusions, held[0]), pixels.shape[-1])
        estimates = Field(pixels[rest]).complete(clean, masks)
        hidden = torch.tensor(masks[:, None], dtype=clean.dtype, device=clean.device)
        examples.append(torch.cat([clean, estimates, hidden], dim=1))
    return torch.cat(examples)


def _negative_psnr(restored: Tensor, clean: Tensor) -> Tensor:
    """Up to scale. Unlike the squared error, it is not ruled by a few badly segmented images."""
    clipped = torch.lerp(restored.clamp(0, 1), restored, 0.05)  # leaky, to keep a gradient
    return ((clipped - clean).square().mean(dim=(1, 2, 3)) + 1e-6).log().mean()
