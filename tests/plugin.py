"""Models that let tests watch and disturb a run. Studies name this file under `include`."""

import ctypes
import os
import signal
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from gaitray.classifiers import Classifier
from gaitray.model import DivergedError
from gaitray.occlusion import Occlusion
from gaitray.restorers import Restorer


@dataclass(frozen=True, kw_only=True)
class Centroid(Classifier):
    """The nearest class mean, with seeded noise so that a wrong seed shows."""

    noise: float = 1.0
    seconds: float = field(default=0.0, compare=False)
    step_seconds: float = field(default=0.0, compare=False)
    log: str = field(default="", compare=False)  # a folder, where each fit leaves its process id
    gate: str = field(default="", compare=False)  # fits wait while this file exists

    def fit(self, inputs, labels, context):
        if self.log:
            granted = os.environ.get("CUDA_VISIBLE_DEVICES", "")
            Path(self.log, f"{os.getpid()}-{context.seed}").write_text(granted)
        time.sleep(self.seconds)
        while self.gate and Path(self.gate).exists():
            time.sleep(0.05)
        if self.noise == 0:
            context.tell("There is no noise.")
        if self.noise > 900:
            raise DivergedError("the loss is not finite")
        means = np.stack([inputs[labels == label].mean(0) for label in np.unique(labels)])
        rng = np.random.default_rng([context.seed, int(1000 * self.noise)])
        for step in range(1, 10):
            weights = {"means": means + rng.normal(0, self.noise, means.shape)}
            time.sleep(self.step_seconds)
            context.log("loss", step, self.noise / step)
            context.report(step / 9, self.predictor(weights, context))
        return weights

    def predictor(self, weights, context):
        def predict(inputs):
            closeness = 1 / np.square(inputs[:, None] - weights["means"]).sum((2, 3))
            return closeness / closeness.sum(1, keepdims=True)

        return predict


class GpuCentroid(Centroid):
    uses_gpu = True


class Greedy(Centroid):
    """Runs out of memory on less than half a GPU."""

    uses_gpu = True

    def fit(self, inputs, labels, context):
        import ray

        if ray.util.get_current_placement_group().bundle_specs[0]["GPU"] < 0.5:
            raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return super().fit(inputs, labels, context)


class Broken(Centroid):
    def fit(self, inputs, labels, context):
        Path(self.log, f"broken-{context.seed}-{time.time_ns()}").touch()
        print("about to break")
        raise KeyError("<b>oops</b>")


class Poisoned(Centroid):
    """After its first fit a process fails every other, as one does after a CUDA error."""

    def fit(self, inputs, labels, context):
        if os.environ.setdefault("POISONED_BY", str(context.seed)) != str(context.seed):
            raise RuntimeError("device-side assert triggered")
        return super().fit(inputs, labels, context)


class BadCard(Centroid):
    """Fails on GPU 0, in whichever process."""

    uses_gpu = True

    def fit(self, inputs, labels, context):
        if os.environ.get("CUDA_VISIBLE_DEVICES") == "0":
            raise RuntimeError("CUDA error: uncorrectable ECC error encountered")
        return super().fit(inputs, labels, context)


@dataclass(frozen=True, kw_only=True)
class Mishap(Centroid):
    """One fit of the study does something untoward, once."""

    does: str = ""

    def fit(self, inputs, labels, context):
        try:
            Path(self.log).with_name(self.does).touch(exist_ok=False)
        except FileExistsError:
            return super().fit(inputs, labels, context)
        print(f"about to {self.does}", flush=True)
        if self.does == "segfault":
            ctypes.string_at(0)
        elif self.does == "exit":
            sys.exit("no licence")
        elif self.does in ("kill", "stop", "term"):
            os.kill(os.getpid(), getattr(signal, f"SIG{self.does.upper()}"))
        elif self.does == "hang":
            context.report(0.5, None)
            time.sleep(1000)
        elif self.does == "compute":  # as a library may, with Python's lock held and no steps
            start = time.perf_counter()
            sum(range(10**7))
            sum(range(int(12e7 / (time.perf_counter() - start))))
        return super().fit(inputs, labels, context)


@dataclass(frozen=True, kw_only=True)
class Fill(Restorer):
    share: float = 1.0
    noise: int = 0

    def fit(self, images, occlusions, context):
        noise = self.noise * np.random.default_rng(context.seed).random(images.shape[1:])
        mean = (self.share * images.mean(0) + noise).clip(0, 255).astype(np.uint8)
        return lambda hidden, masks: np.where(masks, mean, hidden)


@dataclass(frozen=True, kw_only=True)
class Stripes(Occlusion):
    family: str = "block"
    every: int = 4

    def mask(self, image, rng):
        return np.indices(image.shape)[0] % self.every == 0


BACKBONES = {"centroid": Centroid, "gpu": GpuCentroid, "greedy": Greedy, "broken": Broken}
BACKBONES |= {"poisoned": Poisoned, "bad-card": BadCard, "mishap": Mishap}
RESTORERS = {"fill": Fill}
OCCLUSIONS = {"stripes": Stripes}
