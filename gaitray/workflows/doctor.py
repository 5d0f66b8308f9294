"""Tries each node and GPU, and says what works and how fast."""

import platform
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import MISSING, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gaitray.arrays import Array
from gaitray.classifiers import BACKBONES, Classifier
from gaitray.cluster.limits import memory_limit
from gaitray.cluster.probe import DeviceReport, probe
from gaitray.data.generated import generate
from gaitray.model import Context
from gaitray.occlusion import FAMILIES, hide
from gaitray.restorers import RESTORERS
from gaitray.store import Store

COMPARED_STEPS = 3  # rounding errors grow with every step
TIMED_SECONDS = 0.5
TOLERANCE = 0.05  # of the outputs' range: probabilities, or pixels
# Random numbers differ between a GPU and a processor, and pretrained weights need a download.
_PLAIN = {"dropout": 0.0, "augmented_copies": 0, "pretrained": False}


class Training(NamedTuple):
    output: Array  # from 0 to 1, after the compared steps
    steps_per_second: float


class Findings(NamedTuple):
    versions: str
    networks: dict[str, Training | str]  # or the error


class _EnoughError(Exception):
    """Ends a fit early."""


def doctor(address: str | None, store: str | Path | None, tell: Callable[[str], None]) -> bool:
    """Tells what it finds on each node. Returns whether all is well."""
    place = store and Store(store if "://" in str(store) else Path(store).resolve())
    reference: Findings | None = None
    nodes = problems = 0
    for node, problem, devices in probe(address, place or None, examine):
        nodes += 1
        lines = [(f"Node {node.name}: cores {node.cpus}, GPUs {node.gpus}", True)]
        if problem:
            lines.append((f"  {problem}", False))
        else:
            lines.append((f"  Store: {'can be read and written' if place else 'not given'}", True))
        for device in devices:
            reference = reference or device.result
            lines += _describe(device, reference)
        tell("\n".join(line + ("" if is_fine else "  <- PROBLEM") for line, is_fine in lines))
        problems += sum(not is_fine for _, is_fine in lines)
    if not nodes:
        tell("The cluster has no node with a core. If it autoscales, a run will ask for some.")
    else:
        tell(f"Problems: {problems}." if problems else "All is well.")
    return bool(nodes) and not problems


def examine(device: str) -> Findings:
    """Trains each built-in network for a few steps, on generated walkers. Runs on a node."""
    import torch

    versions = [f"{name} {version(name)}" for name in ("gaitray", "torch", "ray", "numpy")]
    if device == "cpu":
        versions += [f"Python {platform.python_version()}", f"{memory_limit() / 1e9:.0f} GB"]
    else:
        card = torch.cuda.get_device_properties(0)
        versions = [card.name, f"CUDA {torch.version.cuda}", f"{card.total_memory / 1e9:.0f} GB"]
    images, networks = generate(subjects=16).images, dict[str, Training | str]()
    for name, model in _networks():
        try:
            networks[name] = _train(model, images, device)
        except Exception as error:
            networks[name] = f"{type(error).__name__}: {error}".splitlines()[0]
    return Findings(", ".join(versions), networks)


def _networks() -> Iterator[tuple[str, Any]]:
    """Yields each network that needs no setting and no download."""
    kinds: dict[str, Any] = BACKBONES | RESTORERS
    for name, kind in kinds.items():
        if kind.uses_gpu and all(
            MISSING is not f.default or MISSING is not f.default_factory for f in fields(kind)
        ):
            plain = {f.name: _PLAIN[f.name] for f in fields(kind) if f.name in _PLAIN}
            model = kind(**plain)
            if not (isinstance(model, Classifier) and model.extractors()):
                yield name, model


def _train(model: Any, images: Array, device: str) -> Training:
    occlusion = next(iter(FAMILIES["block"].values()))
    masks = occlusion.masks(images[:8])
    images = images[:, None] if model.reads_frames else images  # walks of one frame
    is_classifier = isinstance(model, Classifier)
    target = np.arange(len(images)) % 2 if is_classifier else [occlusion]
    times: list[float] = []
    outputs: list[Array] = []

    def report(done: float, apply: Callable[..., Array]) -> None:
        if len(times) + 1 == COMPARED_STEPS:
            test = [images[:8]] if is_classifier else [hide(images[:8], masks), masks]
            outputs.append(apply(*test) / (1 if is_classifier else 255))
        times.append(time.perf_counter())
        if len(times) > COMPARED_STEPS and times[-1] - times[COMPARED_STEPS - 1] > TIMED_SECONDS:
            raise _EnoughError

    with suppress(_EnoughError):
        model.fit(images, target, Context(device=device, report=report))
    if device != "cpu":
        import torch

        torch.cuda.synchronize()  # steps are only queued
    seconds = time.perf_counter() - times[COMPARED_STEPS - 1]
    return Training(outputs[0], (len(times) - COMPARED_STEPS) / seconds)


def _describe(device: DeviceReport, reference: Findings | None) -> Iterator[tuple[str, bool]]:
    """Yields lines, each with whether it is good news. The reference is the first processor."""
    if device.problem or not reference:
        yield f"  {device.name}: {device.problem}", False
        return
    yield f"  {device.name}: {device.result.versions}", True
    for name, training in device.result.networks.items():
        expected = reference.networks[name]
        if isinstance(training, str):
            yield f"    {name:<10} {training}", False
            continue
        line = f"    {name:<10}{training.steps_per_second:8.1f} steps a second"
        if training is expected or isinstance(expected, str):
            yield line, bool(np.isfinite(training.output).all())
        else:
            gap = np.abs(training.output - expected.output).mean()
            yield f"{line}; differs from the first CPU by {gap:.2%}", bool(gap <= TOLERANCE)
