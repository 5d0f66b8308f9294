import huggingface_hub.constants
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from safetensors.torch import save_file

from gaitray.classifiers.fusion import DenseNetFusion
from gaitray.classifiers.pretrained import create
from gaitray.classifiers.timm_model import ResNet18, TimmModel
from gaitray.errors import InputError
from gaitray.model import read_pretrained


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
        ResNet18(weights=tmp_path / name).pretrained_file()


def test_another_models_weights_are_refused(random_weights):
    with pytest.raises(InputError, match="this model's weights"):
        create("test_resnet", 32, load_file(random_weights("test_vit")))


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
