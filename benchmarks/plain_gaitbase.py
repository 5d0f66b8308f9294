"""`gaitbase` at its defaults as a competent plain PyTorch script: the baseline for its speed.

    python benchmarks/plain_gaitbase.py DATA.npz STEPS

DATA holds `frames` (bytes, all walks end to end), each walk's `ends` and `labels`, and `fold`
[repeat, walk]. Eager float32 from a DataLoader, with one single-threaded process a core.
"""

import multiprocessing
import sys

import numpy as np
import torch
from plain import balanced_accuracy, descend
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

WIDTH, STRIPS, EMBEDDING = 8, 16, 64
GROUPS, WALKS, FRAMES = 8, 3, 8


def convolution(inputs, outputs, kernel=3):
    layer = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.first, self.second = convolution(inputs, outputs), convolution(outputs, outputs)
        self.skip = nn.Identity() if inputs == outputs else convolution(inputs, outputs, 1)

    def forward(self, maps):
        return (self.second(self.first(maps).relu_()) + self.skip(maps)).relu_()


class GaitBase(nn.Module):
    def __init__(self, classes):
        super().__init__()
        blocks = [Block(WIDTH * a, WIDTH * b) for a, b in ((1, 1), (1, 2), (2, 4), (4, 8))]
        stem = [nn.PixelUnshuffle(4), convolution(16, WIDTH), nn.ReLU(True)]
        self.backbone = nn.Sequential(*stem, *blocks)
        self.embed = nn.Parameter(torch.randn(STRIPS, 8 * WIDTH, EMBEDDING) / (8 * WIDTH) ** 0.5)
        self.neck = nn.BatchNorm1d(STRIPS * EMBEDDING)
        self.classify = nn.Parameter(torch.randn(STRIPS, EMBEDDING, classes) / EMBEDDING**0.5)

    def forward(self, clips):
        maps = self.backbone(clips[..., 10:54].flatten(0, 1)[:, None] / 255)
        peaks = maps.unflatten(0, clips.shape[:2]).max(1).values
        vectors = torch.einsum("ncs,sce->nse", peaks.mean(3) + peaks.max(3).values, self.embed)
        normal = functional.normalize(self.neck(vectors.flatten(1)).view_as(vectors), dim=2)
        weights = functional.normalize(self.classify, dim=1)
        return vectors, 16 * torch.einsum("nse,sek->nks", normal, weights)


def loss(vectors, logits, labels):
    entropy = functional.cross_entropy(
        logits, labels[:, None].expand(-1, STRIPS), label_smoothing=0.1
    )
    distances = torch.cdist(*[vectors.transpose(0, 1)] * 2)
    same = labels[:, None] == labels
    valid = (same & ~torch.eye(len(labels), dtype=torch.bool))[:, :, None] & ~same[:, None]
    losses = ((distances[..., None] - distances[:, :, None] + 0.2).relu() * valid).flatten(1)
    return entropy + (losses.sum(1) / (losses > 0).sum(1).clamp(min=1)).mean()


class Clips(Dataset):
    def __init__(self, walks, labels):
        self.walks, self.labels = walks, labels

    def __getitem__(self, index):
        walk = self.walks[index]
        return walk[torch.randperm(len(walk))[:FRAMES].numpy()], self.labels[index]


def batches(labels, steps, rng):
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    for _ in range(steps):
        chosen = np.resize(rng.permutation(len(members)), GROUPS)
        yield np.concatenate([rng.choice(members[one], WALKS, replace=False) for one in chosen])


def fit_and_score(path, steps, test, seed):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    data = np.load(path)
    walks, labels = np.split(data["frames"], data["ends"][:-1]), data["labels"]
    clips = Clips([walks[row] for row in np.flatnonzero(~test)], labels[~test])
    model = GaitBase(labels.max() + 1)
    optimiser = torch.optim.AdamW(model.parameters(), 3e-3, weight_decay=5e-4)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, steps, pct_start=0.25)
    sampler = batches(labels[~test], steps, np.random.default_rng(seed))
    for batch, truth in DataLoader(clips, batch_sampler=sampler):
        descend(optimiser, loss(*model(batch), truth))
        schedule.step()
    model.eval()
    with torch.inference_mode():
        logits = [model(torch.from_numpy(walks[row])[None])[1] for row in np.flatnonzero(test)]
    return balanced_accuracy(torch.cat(logits).mean(2).argmax(1).numpy(), labels[test])


if __name__ == "__main__":
    path, steps = sys.argv[1:]
    tests = [folds == fold for folds in np.load(path)["fold"] for fold in np.unique(folds)]
    jobs = [(path, int(steps), test, seed) for seed, test in enumerate(tests)]
    with multiprocessing.Pool() as pool:
        print(np.mean(pool.starmap(fit_and_score, jobs, chunksize=1)))
