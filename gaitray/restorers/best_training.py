"""The network of `best`, and how it is trained and applied."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.lr_scheduler import LambdaLR

from gaitray.arrays import Images, Masks, Weights
from gaitray.images import resize
from gaitray.model import Context
from gaitray.occlusion import Occlusion
from gaitray.restorers.base import Restore
from gaitray.restorers.field import Field, enlarge
from gaitray.restorers.holdout import at_most, folds, masks_in_turn, shrink
from gaitray.restorers.linear import Linear
from gaitray.training.adam import Adam
from gaitray.training.batches import resident, sampled, shuffles
from gaitray.training.convolutions import accelerate
from gaitray.training.device import load_weights, place, seeded, weights_of
from gaitray.training.inference import infer
from gaitray.training.learner import Learner
from gaitray.training.loop import train
from gaitray.training.pixels import to_images, to_pixels

if TYPE_CHECKING:
    from gaitray.restorers.best import Best

BATCH_SIZE = 16
EXAMPLES_PER_FOLD = 512
WARM_UP_STEPS = 20
TRUST = 0.6  # share of the correction applied: the network is too sure of its few subjects


def learn(
    best: "Best", images: Images, occlusions: Sequence[Occlusion], context: Context
) -> Weights:
    images = at_most(best.max_images, images)
    device, size = context.device, min(best.size, images.shape[-1])
    linear = Linear().learn(images, occlusions, context) if size < images.shape[-1] else {}
    pixels = to_pixels(resident(resize(images, size), device))
    mean = pixels.mean(dim=0, keepdim=True)

    with seeded(context):
        field = Field.of(pixels)
        examples = _held_out_examples(pixels, occlusions, images.shape[-1])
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

        restore = _restoring(network, field, mean, linear, context)
        batches = sampled(lambda _: shuffles(len(examples), BATCH_SIZE), device)
        train(step, batches, best.steps, context, lambda: restore, [learner], best)
    parts = {"network": weights_of(network), "field": field.weights(), "linear": linear}
    named = {f"{part}/{name}": array for part in parts for name, array in parts[part].items()}
    return named | {"mean": mean.cpu().numpy()}


def load(best: "Best", weights: Weights, context: Context) -> Restore:
    def part(prefix: str) -> Weights:
        return {n.removeprefix(prefix): a for n, a in weights.items() if n.startswith(prefix)}

    device = context.device
    with seeded(context):
        network = Corrector(best.width)
    load_weights(network, part("network/"))
    field, mean = Field.load(part("field/"), device), torch.tensor(weights["mean"], device=device)
    return _restoring(place(network, device), field, mean, part("linear/"), context)


def _restoring(
    network: nn.Module, field: Field, mean: Tensor, linear: Weights, context: Context
) -> Restore:
    """Joins the parts. `linear` is empty unless the images are larger than the network's."""
    device, size = context.device, mean.shape[-1]

    def correct(estimates: Tensor, masks: Tensor) -> Tensor:
        inputs = estimates, masks[:, None].float(), mean
        mirrored = network(*(tensor.flip(3) for tensor in inputs)).flip(3)
        return to_images(estimates.lerp((network(*inputs) + mirrored) / 2, TRUST))

    def fill(occluded: Images, masks: Masks) -> Images:
        estimates = field.complete(to_pixels(resident(occluded, device)), masks)
        return infer(network, correct, estimates.cpu().numpy(), masks, device=device)

    def restore(occluded: Images, masks: Masks) -> Images:
        if not linear:
            return fill(occluded, masks)
        # Scaling up would blur, so only the difference from a full-size estimate is scaled.
        # That one saw finer evidence, so the two meet halfway.
        restored = Linear().load(linear, context)(occluded, masks)
        small = resize(restored, size)
        changes = fill(small, shrink(masks, size)).astype(np.float32) - small
        for image, mask, change in zip(restored, masks, changes, strict=True):
            better = image + resize(change[None], len(image))[0] / 2
            image[mask] = better[mask].round().clip(0, 255)
        return restored

    return restore


def _held_out_examples(pixels: Tensor, occlusions: Sequence[Occlusion], full_size: int) -> Tensor:
    """Makes the network's examples: [example, (clean, estimate, mask), size, size].

    Each estimate comes from a field that did not see the image, so it errs as a test one will.
    """
    examples = []
    for rest, held in folds(len(pixels)):
        clean = enlarge(pixels[held], EXAMPLES_PER_FOLD)
        images = resize(to_images(clean).cpu().numpy(), full_size)
        masks = shrink(masks_in_turn(images, occlusions, held[0]), pixels.shape[-1])
        estimates = Field.of(pixels[rest]).complete(clean, masks)
        hidden = torch.tensor(masks[:, None], dtype=clean.dtype, device=clean.device)
        examples.append(torch.cat([clean, estimates, hidden], dim=1))
    return torch.cat(examples)


def _negative_psnr(restored: Tensor, clean: Tensor) -> Tensor:
    """Computes -PSNR up to scale. Unlike the squared error, no few bad images rule it."""
    clipped = torch.lerp(restored.clamp(0, 1), restored, 0.05)  # leaky, to keep a gradient
    return ((clipped - clean).square().mean(dim=(1, 2, 3)) + 1e-6).log().mean()


class Corrector(nn.Module):
    """Improves a linear estimate. It sees only nearby pixels: a wider view learns the subjects."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.fine = _layer(3, width, kernel=4, stride=2)
        self.coarse = nn.Sequential(
            _layer(width, 2 * width, stride=2),
            _layer(2 * width, 2 * width),
            nn.Conv2d(2 * width, width, 1),
        )
        last = nn.Conv2d(width, 8, 1)
        self.merge = nn.Sequential(_layer(width, width), last, nn.PixelShuffle(2))
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, a=0.1)
        for parameter in last.parameters():
            nn.init.zeros_(parameter)  # training starts from the linear estimate

    def forward(self, estimate: Tensor, mask: Tensor, mean: Tensor) -> Tensor:
        """Corrects estimates [image, 1, size, size] in [0, 1], given the mean training image."""
        size = estimate.shape[-1]
        inputs = torch.cat([2 * estimate - 0.5, mask, 4 * (estimate - mean)], dim=1)
        inputs = functional.pad(inputs, (0, -size % 4) * 2)
        fine = self.fine(inputs.contiguous(memory_format=torch.channels_last))
        coarse = functional.interpolate(self.coarse(fine), scale_factor=2)
        shift, push = self.merge(fine + coarse)[..., :size, :size].float().split(1, dim=1)
        grey = estimate.clamp(0, 1)  # the outline, where most is in doubt, is neither 0 nor 1
        return estimate + mask * (0.1 * shift + push * grey * (1 - grey))


def _layer(before: int, after: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(before, after, kernel, stride, 1), nn.LeakyReLU(0.1, True))
