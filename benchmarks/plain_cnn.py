"""The `cnn` recipe as a plain PyTorch script: the baseline for gaitray's speed.

    python benchmarks/plain_cnn.py DATA.npz --epochs 15 --size 128

DATA holds `images` (bytes [sample, height, width]), `labels` and `fold` [repeat, sample]. Each
model is trained once, in eager float32, with one single-threaded process a core.
"""

import argparse
import json
import math
import multiprocessing
import os

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, RandomSampler, TensorDataset

BATCH, PASSES, SHIFT, ZOOM, ROTATION = 32, 6, 0.04, 0.05, math.radians(5)


def build(classes, size):
    layers = []
    for inputs, outputs in [(1, 32), (32, 64), (64, 128)]:
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.LeakyReLU(), nn.MaxPool2d(2)]
    layers.append(nn.Flatten())
    for inputs, outputs in [(128 * (size // 8) ** 2, 128), (128, 64)]:
        layers += [nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(0.5)]
    return nn.Sequential(*layers, nn.Linear(64, classes))


def augment(pixels):
    angle, scale, right, down = torch.empty(4, len(pixels)).uniform_(-1, 1)
    angle, scale = angle * ROTATION, 1 + scale * ZOOM
    cos, sin = angle.cos() / scale, angle.sin() / scale
    maps = torch.stack([cos, -sin, 2 * SHIFT * right, sin, cos, 2 * SHIFT * down], 1)
    grid = functional.affine_grid(maps.view(-1, 2, 3), pixels.shape, align_corners=False)
    return functional.grid_sample(pixels, grid, align_corners=False)


def fit_and_predict(images, labels, test, epochs, size, seed):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    pixels = torch.from_numpy(images)[:, None] / 255
    pixels = functional.interpolate(pixels, size, mode="bilinear", antialias=True)
    targets = torch.from_numpy(labels[~test])
    data = TensorDataset(pixels[~test], targets)
    sampler = RandomSampler(data, num_samples=epochs * PASSES * len(data))

    model = build(int(labels.max()) + 1, size)
    optimiser = torch.optim.Adam(model.parameters(), 1e-3)
    criterion = nn.CrossEntropyLoss(1 / targets.bincount(minlength=labels.max() + 1).clamp(min=1))
    for batch, batch_targets in DataLoader(data, BATCH, sampler=sampler):
        moved = torch.rand(len(batch), 1, 1, 1) >= 1 / PASSES
        loss = criterion(model(torch.where(moved, augment(batch), batch)), batch_targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    model.eval()
    with torch.inference_mode():
        return torch.cat([model(part).argmax(1) for part in pixels[test].split(BATCH)]).numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("--epochs", type=int, default=15)
    parser.add_argument("--size", type=int, help="by default, the data's")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    data = np.load(arguments.data)
    images, labels = data["images"], np.unique(data["labels"], return_inverse=True)[1]
    tests = [folds == fold for folds in data["fold"] for fold in np.unique(folds)]
    size = arguments.size or images.shape[-1]
    jobs = [(images, labels, test, arguments.epochs, size, seed) for seed, test in enumerate(tests)]
    with multiprocessing.Pool(arguments.workers) as pool:
        predicted = np.concatenate(pool.starmap(fit_and_predict, jobs, chunksize=1))
    truth = np.concatenate([labels[test] for test in tests])
    recalls = [np.mean(predicted[truth == label] == label) for label in np.unique(truth)]
    print(json.dumps({"balanced_accuracy": np.mean(recalls), "fits": len(jobs)}))


if __name__ == "__main__":
    main()
