"""What can be checked of the GPU path without a GPU."""

import os
from itertools import islice

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from gaitray.classifiers import BACKBONES, SequenceClassifier
from gaitray.model import Context, read_pretrained
from gaitray.restorers import RESTORERS, best_training, gan_training
from gaitray.training import device, inference, loop, precision
from tests.training.test_golden import FIXED, LABELS, SETTINGS, build, figures

KINDS = BACKBONES | RESTORERS
NETWORKS = [c for c in KINDS | SETTINGS if getattr(KINDS.get(c.split("/")[0]), "uses_gpu", False)]
NETWORKS.remove("densenet-fusion")  # frozen, so it takes no step


class OnlyMeta(TorchDispatchMode):
    """Refuses any tensor on the processor. `meta` alone lets some operations mix devices."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        for value in tree_leaves((args, kwargs, result)):
            if isinstance(value, torch.Tensor) and value.ndim and not value.is_meta:
                raise AssertionError(f"{operation} has a tensor on the {value.device}")
        return result


class Stepped(Exception):
    pass


def two_steps(step, batches, *_):
    drawn = list(islice(batches, 2))
    with OnlyMeta():  # reading a value fails too, as it would make a GPU wait
        assert all(step(batch).is_meta for batch in drawn)
    raise Stepped


@pytest.mark.parametrize("case", NETWORKS)
def test_a_training_step_uses_only_its_device(case, tmp_path, monkeypatch):
    for module in (loop, gan_training, best_training):
        monkeypatch.setattr(module, "train", two_steps)
    monkeypatch.setattr(precision, "has_bf16", lambda _: False)
    # The Gaussian half of `best` picks pixels by their values, which `meta` does not have.
    monkeypatch.setattr(best_training.Field, "of", lambda pixels: None)
    monkeypatch.setattr(
        best_training, "_held_out_examples", lambda pixels, *_: pixels.repeat(1, 3, 1, 1)
    )
    # Walks stay on the processor, so drawing their clips waits for the indices.
    clips = torch.empty(24, 2, 32, 32, dtype=torch.uint8, device="meta")
    monkeypatch.setattr(SequenceClassifier, "_clips", lambda *_: clips)
    model, inputs = build(case, tmp_path), figures()[:12]
    file = model.pretrained_file()
    pretrained = file and read_pretrained(file)
    if case not in RESTORERS and model.extractors():
        extracted = [each.load(Context(pretrained=pretrained)) for each in model.extractors()]
        inputs = np.stack([extract(inputs) for extract in extracted], axis=1)
    targets = [FIXED["topB"]] if case in RESTORERS else LABELS
    with pytest.raises(Stepped):
        model.fit(inputs, targets, Context(device="meta", pretrained=pretrained))


def switches():
    cudnn, cuda = torch.backends.cudnn, torch.backends.cuda
    return {
        "tf32": (cudnn.allow_tf32, cuda.matmul.allow_tf32),
        "deterministic": (cudnn.deterministic, torch.are_deterministic_algorithms_enabled()),
        "varies": (cudnn.benchmark, cuda.flash_sdp_enabled(), cuda.mem_efficient_sdp_enabled()),
    }


def test_a_gpu_trains_and_scores_repeatably_in_true_float32(monkeypatch, request):
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    torch.set_float32_matmul_precision("high")
    monkeypatch.setattr(device, "_gpus", lambda _: ["cuda"])
    monkeypatch.setattr(device, "same_random_numbers", lambda _: torch.random.fork_rng([]))
    before, seen = switches(), []
    with device.seeded(Context()):
        seen.append(switches())
    inference.infer(nn.Identity(), lambda x: seen.append(switches()) or x, np.ones(1), device="cpu")
    expected = {"tf32": (False,) * 2, "deterministic": (True,) * 2, "varies": (False,) * 3}
    assert seen == [expected, expected]
    assert switches() == before != expected
    assert os.environ["CUBLAS_WORKSPACE_CONFIG"] in (":4096:8", ":16:8")


def test_the_user_is_told_once_of_an_operation_that_does_not_repeat(monkeypatch):
    monkeypatch.setattr(device, "_gpus", lambda _: ["cuda"])
    told = []

    def step(loss):  # torch has no deterministic `put_` on any device
        return torch.zeros(1).put_(torch.tensor([0]), loss)[0]

    with device.repeatable("cuda"):
        loop.train(step, iter(torch.ones(3)), 3, Context(tell=told.append), print, [], None)
    assert told == ["This fit may not repeat exactly, since put_ does not."]
