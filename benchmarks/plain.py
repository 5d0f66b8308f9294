"""gaitray's recipes as a competent plain PyTorch script: the baseline for its speed.

    python benchmarks/plain.py DATA.npz cnn|resnet18|gan LENGTH

DATA holds `images` (bytes [sample, size, size]), `labels`, `fold` [repeat, sample] and, for `gan`,
`occluded` [occlusion, sample, size, size]. LENGTH is in epochs, or steps for `gan`. Each model is
trained once, in eager float32 from a DataLoader, with one single-threaded process a core.
"""

import math
import multiprocessing
import sys
from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.optim.swa_utils import update_bn
from torch.utils.data import DataLoader, RandomSampler, TensorDataset

BATCH, GAN_BATCH = 32, 16
PASSES, SHIFT, ZOOM, ROTATION = 6, 0.04, 0.05, math.radians(5)


def cnn(classes, size):
    layers = []
    for inputs, outputs in pairwise([1, 32, 64, 128]):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.LeakyReLU(), nn.MaxPool2d(2)]
    layers.append(nn.Flatten())
    for inputs, outputs in pairwise([128 * (size // 8) ** 2, 128, 64]):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(0.5)]
    return nn.Sequential(*layers, nn.Linear(64, classes))


def resnet18(classes, size):
    from torchvision import models

    model = models.resnet18(num_classes=classes, zero_init_residual=True)
    model.conv1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False)
    nn.init.kaiming_normal_(model.conv1.weight, mode="fan_out", nonlinearity="relu")
    model.register_forward_pre_hook(lambda _, inputs: (inputs[0] - 0.485) / 0.229)
    return model


BACKBONES = {"cnn": cnn, "resnet18": resnet18}


class Generator(nn.Module):
    def __init__(self, kernel):
        super().__init__()
        pad = (kernel - 1) // 2

        def block(layer):
            return nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels), nn.ReLU(True))

        def up(inputs, outputs, bias=False):
            return nn.ConvTranspose2d(inputs, outputs, kernel, 2, pad, kernel % 2, bias=bias)

        widths = pairwise([1, 32, 32, 64, 64])
        self.down = nn.ModuleList(block(nn.Conv2d(*w, kernel, 2, pad, bias=False)) for w in widths)
        self.middle = block(nn.Conv2d(64, 64, kernel, padding="same", bias=False))
        self.up = nn.ModuleList([block(up(128, 64)), block(up(128, 32)), block(up(64, 32))])
        self.up.append(up(64, 1, bias=True))
        nn.init.constant_(self.up[-1].bias, -1.5)

    def forward(self, pixels):
        skips = [pixels := layer(pixels) for layer in self.down]
        pixels = self.middle(pixels)
        for layer in self.up:
            pixels = layer(torch.cat([pixels, skips.pop()], 1))
        return pixels.tanh()


def critic(size):
    layers = []
    for inputs, outputs in pairwise([1, 16, 32, 64]):
        layers += [nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False), nn.BatchNorm2d(outputs)]
        layers.append(nn.LeakyReLU(0.2, True))
    return nn.Sequential(*layers, nn.Dropout(0.3), nn.Flatten(), nn.Linear(size**2, 1))


def augment(pixels):
    angle, scale, right, down = torch.empty(4, len(pixels), device=pixels.device).uniform_(-1, 1)
    angle, scale = angle * ROTATION, 1 + scale * ZOOM
    cos, sin = angle.cos() / scale, angle.sin() / scale
    maps = torch.stack([cos, -sin, 2 * SHIFT * right, sin, cos, 2 * SHIFT * down], 1)
    grid = functional.affine_grid(maps.view(-1, 2, 3), pixels.shape, align_corners=False)
    moved = torch.rand(len(pixels), 1, 1, 1, device=pixels.device) >= 1 / PASSES
    return torch.where(moved, functional.grid_sample(pixels, grid, align_corners=False), pixels)


def classifier_and_step(name, rarity, size):
    model = BACKBONES[name](len(rarity), size).to(rarity.device)
    optimiser = torch.optim.Adam(model.parameters(), 1e-3)

    def step(pixels, targets):
        descend(optimiser, functional.cross_entropy(model(pixels), targets, rarity))

    return model, step


def generator_and_step(kernel, size, device):
    networks = nn.ModuleList([Generator(kernel), critic(size)]).to(device)
    for layer in networks.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            nn.init.normal_(layer.weight, std=0.02)
    generator, judge = networks
    drawing, judging = (torch.optim.Adam(n.parameters(), 2e-4, (0.5, 0.999)) for n in networks)

    def loss(pixels, real):
        return functional.softplus(-judge(pixels) if real else judge(pixels)).mean()

    def step(occluded, clean):
        fake = generator(occluded)
        judge.requires_grad_(True)
        descend(judging, loss(clean, True) + loss(fake.detach(), False))
        judge.requires_grad_(False)
        descend(drawing, loss(fake, True) + 100 * functional.l1_loss(fake, clean))

    return generator, step


def descend(optimiser, loss):
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def batches(inputs, targets, size, count, device):
    data = TensorDataset(inputs, targets)
    sampler = RandomSampler(data, num_samples=count)
    for batch in DataLoader(data, size, sampler=sampler, pin_memory=device != "cpu"):
        yield [part.to(device, non_blocking=True) for part in batch]


def apply(model, inputs, device):
    model.eval()
    with torch.inference_mode():
        return torch.cat([model(part.to(device)).cpu() for part in inputs.split(BATCH)])


def to_pixels(images):
    return torch.from_numpy(images).flatten(0, -3)[:, None] / 255


def classify(name, images, labels, others, epochs, device="cpu"):
    """Trains on `images`, and returns the labels that it gives to `others`."""
    pixels, targets = to_pixels(images), torch.from_numpy(labels)
    model, step = classifier_and_step(name, 1 / targets.bincount().to(device), images.shape[-1])
    for batch, truth in batches(pixels, targets, BATCH, epochs * PASSES * len(pixels), device):
        step(augment(batch), truth)
    sample = batches(pixels, targets, BATCH, 8 * BATCH, device)
    update_bn((augment(batch) for batch, _ in sample), model)
    return apply(model, to_pixels(others), device).argmax(1).numpy()


def restore(occluded, images, others, steps, kernel=5, device="cpu"):
    """Trains on `occluded` [occlusion, sample, ...], and returns `others` restored."""
    inputs = 2 * to_pixels(occluded) - 1
    targets = (2 * to_pixels(images) - 1).repeat(len(occluded), 1, 1, 1)
    generator, step = generator_and_step(kernel, images.shape[-1], device)
    for batch in batches(inputs, targets, GAN_BATCH, steps * GAN_BATCH, device):
        step(*batch)
    update_bn(batches(inputs, targets, 64, 64, device), generator)
    drawn = apply(generator, 2 * to_pixels(others) - 1, device)
    return ((drawn[:, 0] + 1) * 127.5).round().byte().numpy()


def balanced_accuracy(predicted, truth):
    return np.mean([np.mean(predicted[truth == label] == label) for label in np.unique(truth)])


def psnr(restored, clean):
    return np.mean(-10 * np.log10(np.square(restored / 255 - clean / 255).mean((1, 2))))


def fit_and_score(path, name, length, test, seed):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    data = dict(np.load(path))
    images, labels = data["images"], data["labels"]
    if name == "gan":
        occluded = data["occluded"]
        restored = restore(occluded[:, ~test], images[~test], occluded[0, test], length)
        return psnr(restored, images[test])
    predicted = classify(name, images[~test], labels[~test], images[test], length)
    return balanced_accuracy(predicted, labels[test])


if __name__ == "__main__":
    path, name, length = sys.argv[1:]
    tests = [folds == fold for folds in np.load(path)["fold"] for fold in np.unique(folds)]
    jobs = [(path, name, int(length), test, seed) for seed, test in enumerate(tests)]
    with multiprocessing.Pool() as pool:
        print(np.mean(pool.starmap(fit_and_score, jobs, chunksize=1)))
