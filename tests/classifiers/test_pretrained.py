import re
from functools import partial

import huggingface_hub.constants
import numpy as np
import pytest
import safetensors.numpy
import torch
from safetensors.numpy import load_file
from safetensors.torch import save_file

from gaitray.classifiers.fusion import DenseNetFusion
from gaitray.classifiers.pretrained import create
from gaitray.classifiers.timm_model import ResNet18, TimmModel
from gaitray.errors import InputError
from gaitray.model import Context, read_pretrained


@pytest.fixture(autouse=True)
def downloads(monkeypatch, tmp_path):
    """An empty cache and no network. Lists the downloads that were tried."""
    tried = []

    def download(repository, file):
        tried.append(repository)
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return tried


def test_without_a_network_the_message_says_how_to_supply_weights(downloads):
    with pytest.raises(InputError, match=r"densenet201.tv_in1k/resolve/main/.*set .*`weights`"):
        DenseNetFusion().pretrained_file()
    assert downloads == ["timm/densenet201.tv_in1k"]


def test_a_stored_copy_is_used_without_asking_the_network(tmp_path, downloads):
    folder, commit = tmp_path / "models--timm--resnet18.tv_in1k", "0" * 40
    stored = folder / "snapshots" / commit / "model.safetensors"
    for path, text in [(stored, ""), (folder / "refs" / "main", commit)]:
        path.parent.mkdir(parents=True)
        path.write_text(text)
    assert ResNet18(pretrained=True).pretrained_file() == stored
    assert downloads == []


def test_nothing_is_downloaded_unless_the_study_asks(downloads):
    assert ResNet18().pretrained_file() is None
    assert TimmModel(model="vit_tiny_patch16_224").pretrained_file() is None
    assert downloads == []


@pytest.mark.parametrize(
    ("name", "nearest"),
    [
        ("convnext_tini", "convnext_tiny"),
        ("resnet18.tv_in1", "resnet18.tv_in1k"),
        ("hf-hub:timm/resnet18", "resnet18"),
    ],
)
def test_an_unknown_model_is_refused_with_the_nearest(name, nearest):
    with pytest.raises(InputError, match=f"Did you mean '{nearest}'"):
        TimmModel(model=name).check(32)


@pytest.mark.parametrize("name", ["missing.safetensors", "pickled.pt"])
def test_only_a_safetensors_file_is_accepted(tmp_path, name):
    (tmp_path / "pickled.pt").write_bytes(b"PK\x03\x04 not safetensors")
    with pytest.raises(InputError, match=f"{name}: cannot read"):
        ResNet18(weights=tmp_path / name).check(32)


def test_another_models_weights_are_refused(random_weights):
    with pytest.raises(InputError, match="this model's weights"):
        create("test_resnet", 32, load_file(random_weights("test_vit")))


KERNEL = "layer2.0.conv1.weight"
WRONG = {
    "empty": lambda state: {},
    "junk": lambda state: {"junk": np.zeros(1, np.float32)},
    "unknown prefix": lambda state: {f"student.{name}": state[name] for name in state},
    "no kernel": lambda state: {name: state[name] for name in state if name != KERNEL},
    "no statistics": lambda state: {name: state[name] for name in state if "_var" not in name},
    "other shape": lambda state: state | {KERNEL: state[KERNEL][:1]},
    "quantised": lambda state: state | {KERNEL: state[KERNEL].astype(np.int8)},
    "deeper model": lambda state: state | {"layer2.7.conv1.weight": state[KERNEL]},
}
SAME = {
    "parallel": lambda state: {f"module.{name}": state[name] for name in state},
    "compiled": lambda state: {f"module._orig_mod.{name}": state[name] for name in state},
    "no head": lambda state: {name: state[name] for name in state if not name.startswith("fc.")},
    "other head": lambda state: (
        state | {name: state[name][:7] for name in ("fc.weight", "fc.bias")}
    ),
    "own head": lambda state: {re.sub("^fc", "projector", name): state[name] for name in state},
    "no counters": lambda state: {name: state[name] for name in state if "tracked" not in name},
}


def rewritten(file, change, folder):
    safetensors.numpy.save_file(change(load_file(file)), folder / "mine.safetensors")
    return folder / "mine.safetensors"


@pytest.mark.parametrize("fault", WRONG)
def test_wrong_weights_are_refused_by_the_check_and_by_a_job(fault, random_weights, tmp_path):
    file = rewritten(random_weights("test_resnet"), WRONG[fault], tmp_path)
    timm_model = TimmModel(model="test_resnet", weights=file)
    for model in (timm_model, DenseNetFusion(trunk="test_resnet", weights=file, size=32)):
        with pytest.raises(InputError, match=r"mine\.safetensors: .*this model's weights"):
            model.check(32)
    with pytest.raises(InputError, match="this model's weights"):
        timm_model.build_for_training(2, 32, Context(pretrained=load_file(file)))


@pytest.mark.parametrize("backbone", [ResNet18, DenseNetFusion, partial(DenseNetFusion, epochs=1)])
def test_the_default_models_check_a_users_file_too(backbone, random_weights):
    with pytest.raises(InputError, match="this model's weights"):
        backbone(weights=random_weights("test_vit")).check(32)


@pytest.mark.parametrize("classes", [2, 1000])  # timm treats ImageNet's number apart
@pytest.mark.parametrize("form", SAME)
def test_usual_forms_of_a_file_load_as_a_clean_one(form, classes, random_weights, tmp_path):
    clean = random_weights("test_resnet")
    model = TimmModel(model="test_resnet", weights=rewritten(clean, SAME[form], tmp_path))
    model.check(32)
    context = Context(pretrained=read_pretrained(model.weights))
    loaded = model.build_for_training(classes, 32, context)[1].state_dict()
    for name, value in load_file(clean).items():
        assert name.startswith("fc.") or np.array_equal(loaded[name], value)


def test_names_that_timm_translates_are_accepted_if_none_is_missing(random_weights):
    state = load_file(random_weights("densenet121"))
    old = {re.sub(r"(denselayer\d+\.[a-z]+)([12])", r"\1.\2", name): state[name] for name in state}
    old = {name: old[name] for name in old if "tracked" not in name}  # as torchvision's first files
    loaded = create("densenet121", 32, old, num_classes=0).state_dict()
    assert all(np.array_equal(loaded[name], state[name]) for name in loaded)
    del old["features.denseblock2.denselayer3.norm.1.bias"]
    with pytest.raises(InputError, match=r"denseblock2\.denselayer3\.norm1\.bias"):
        create("densenet121", 32, old, num_classes=0)


def test_a_size_that_the_model_cannot_take_is_refused():
    with pytest.raises(InputError, match=r"8 px.*designed for 160"):
        TimmModel(model="test_vit").check(8)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_weights_are_read_in_any_usual_precision(tmp_path, dtype):
    path = tmp_path / "half.safetensors"
    save_file({"w": torch.tensor([1.5, -0.25], dtype=dtype), "n": torch.tensor(2**40 + 1)}, path)
    weights = read_pretrained(path)
    assert np.array_equal(weights["w"], [1.5, -0.25]) and weights["n"] == 2**40 + 1


def test_eight_bit_floats_are_refused(tmp_path):
    save_file({"w": torch.ones(2).to(torch.float8_e4m3fn)}, tmp_path / "small.safetensors")
    with pytest.raises(InputError, match=r"small.safetensors: cannot read.*bfloat16"):
        read_pretrained(tmp_path / "small.safetensors")
