"""The fine-tuned `densenet-fusion` recipe as a plain script: the baseline for gaitray's speed.

    python benchmarks/plain_densenet.py DATA.npz --epochs 3

DATA holds `images` (bytes [sample, height, width]), `labels` and `fold` [repeat, sample], where
fold -1 is never tested (a gallery). Body, arms, legs and fusion are each fine-tuned once a split,
through the whole network in eager float32, with one single-threaded process a core.
"""

import argparse
import json
import math
import multiprocessing
import os

import numpy as np
import timm
import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, RandomSampler, TensorDataset

BATCH, SHRINKAGE = 16, 0.5
BANDS = {"body": (0, 1), "arms": (0.18, 0.56), "legs": (0.53, 1)}
VARIANTS = {"fusion": list(BANDS)} | {name: [name] for name in BANDS}  # the longest job first


def crops(images, regions, size):
    """Normalised bands [image, region, 3, size, size]."""
    pixels, height = images[:, None] / 255, images.shape[1]
    bands = [
        pixels[:, :, int(top * height) : math.ceil(bottom * height)]
        for top, bottom in map(BANDS.get, regions)
    ]
    grey = [functional.interpolate(band, size, mode="bilinear", antialias=True) for band in bands]
    mean = torch.tensor(timm.data.IMAGENET_DEFAULT_MEAN).view(3, 1, 1)
    deviation = torch.tensor(timm.data.IMAGENET_DEFAULT_STD).view(3, 1, 1)
    return (torch.stack(grey, 1) - mean) / deviation


def discriminate(gallery, labels, probes):
    origin, spread = gallery.mean(0), gallery.std(0) + gallery.std(0).mean()
    gallery, probes = ((part - origin) / spread for part in (gallery, probes))
    gallery, probes = (part / np.linalg.norm(part, axis=1)[:, None] for part in (gallery, probes))
    classes, index = np.unique(labels, return_inverse=True)
    means = np.stack([gallery[labels == label].mean(0) for label in classes])
    within = (gallery - means[index]).T @ (gallery - means[index])
    sphere = np.eye(len(within)) * (within.diagonal().mean() or 1)
    directions = np.linalg.solve((1 - SHRINKAGE) * within + SHRINKAGE * sphere, means.T)
    return classes[(probes @ directions - (means * directions.T).sum(1) / 2).argmax(1)]


def fit_and_predict(images, labels, test, regions, arguments, seed):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    source = {"file": arguments.weights} if arguments.weights else None
    model = timm.create_model(
        arguments.trunk, pretrained=True, num_classes=0, pretrained_cfg_overlay=source
    )
    model.eval().requires_grad_(False)  # batch norm stays as pretrained
    head = nn.Linear(model.num_features, int(labels.max()) + 1)
    tuned = nn.ModuleList([head])
    for layer in list(model.features.denseblock4.values())[3:]:
        tuned.extend([layer.conv1, layer.conv2])
    optimiser = torch.optim.Adam(tuned.requires_grad_().parameters(), 1e-4)

    def features(batch):
        bands = crops(batch, regions, arguments.size)
        return model(bands.flatten(0, 1)).unflatten(0, bands.shape[:2]).mean(1)

    images, targets = torch.from_numpy(images), torch.from_numpy(labels[~test])
    data = TensorDataset(images[~test], targets)
    sampler = RandomSampler(data, num_samples=arguments.epochs * len(data))
    criterion = nn.CrossEntropyLoss(1 / targets.bincount(minlength=labels.max() + 1).clamp(min=1))
    for batch, batch_targets in DataLoader(data, BATCH, sampler=sampler):
        loss = criterion(head(features(batch)), batch_targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    with torch.inference_mode():
        vectors = torch.cat([features(batch) for batch in images.split(BATCH)]).double().numpy()
    return discriminate(vectors[~test], labels[~test], vectors[test])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--trunk", default="densenet201.tv_in1k")
    parser.add_argument("--weights", help="a safetensors file; by default timm finds the weights")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    data = np.load(arguments.data)
    images, labels = data["images"], np.unique(data["labels"], return_inverse=True)[1]
    tests = [folds == fold for folds in data["fold"] for fold in np.unique(folds) if fold >= 0]
    jobs = [
        (images, labels, test, regions, arguments, seed)
        for regions in VARIANTS.values()
        for seed, test in enumerate(tests)
    ]
    with multiprocessing.Pool(arguments.workers) as pool:
        predicted = np.concatenate(pool.starmap(fit_and_predict, jobs, chunksize=1))
    truth = np.concatenate([labels[test] for test in tests])
    accuracy = (predicted.reshape(len(VARIANTS), -1) == truth).mean(1)
    print(json.dumps({"accuracy": dict(zip(VARIANTS, accuracy, strict=True)), "fits": len(jobs)}))


if __name__ == "__main__":
    main()
