"""With weights made here: they show that the path works, not how well DeepLabv3 segments."""

import argparse
from urllib.error import URLError

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torchvision.models.segmentation import deeplabv3_mobilenet_v3_large

from gaitray.errors import InputError
from gaitray.gei import deeplab, prepare
from tests.gei import scenes


@pytest.fixture(scope="module")
def red_is_a_person():
    """One channel carries "red minus blue" through every layer, to the class `person`."""
    network = deeplabv3_mobilenet_v3_large(weights=None, weights_backbone=None, aux_loss=True)
    with torch.no_grad():
        for name, layer in network.named_modules():
            if isinstance(layer, torch.nn.Conv2d):
                layer.weight.zero_()
                layer.weight[0, 0] = 1 / layer.weight[0, 0].numel()
                if layer.bias is not None:
                    layer.bias.fill_(3 if name.endswith("fc2") else 0)  # opens the gates
        network.backbone["0"][0].weight[0, 2] = -1 / 9
        for name, block in network.backbone.items():
            if getattr(block, "use_res_connect", False):
                block.block[-1][0].weight.zero_()
            elif name not in ("0", "16"):
                depthwise = block.block[1][0].weight
                middle = depthwise.shape[-1] // 2
                depthwise[0, 0] = 0
                depthwise[0, 0, middle, middle] = 2
        for branch in network.classifier[0].convs[1:]:
            for weight in branch.parameters():
                weight.zero_()
        last = network.classifier[-1]
        last.weight.zero_()
        last.weight[deeplab.PERSON, 0], last.bias[0] = 1, 0.01
    return network.state_dict()


@pytest.mark.parametrize("name", ["w.safetensors", "w.pth"])
def test_weights_from_a_file_segment_in_rgb(tmp_path, red_is_a_person, name):
    (save_file if name.endswith("tensors") else torch.save)(red_is_a_person, tmp_path / name)
    frame = np.zeros((64, 256, 3), np.uint8)
    frame[:, :128, 2] = frame[:, 128:, 0] = 255  # BGR: red on the left
    frames = [(4, frame), (5, frame[:, ::-1]), (9, frame)]
    masks = dict(deeplab.DeepLab(tmp_path / name)(iter(frames), 25))
    assert {number: (mask[32, 40], mask[32, 216]) for number, mask in masks.items()} == {
        4: (255, 0),
        5: (0, 255),
        9: (255, 0),
    }


def test_its_masks_become_geis_even_on_a_treadmill(
    source, out, tmp_path, red_is_a_person, monkeypatch
):
    # These weights are too coarse to draw legs, so a threshold stands in for the forward pass.
    def dark_is_a_person(self, batch):
        scores = torch.zeros(len(batch), 21, *batch.shape[2:])
        scores[:, deeplab.PERSON] = -0.6 - batch.mean(dim=1)
        return {"out": scores}

    monkeypatch.setattr(deeplab.segmentation.DeepLabV3, "forward", dark_is_a_person)
    save_file(red_is_a_person, tmp_path / "w.safetensors")
    masks = (scenes.place(160, t / 24, right=True) for t in range(50))
    scenes.write_video(source / "ann/mill.avi", scenes.film(masks))
    prepare(source, out, segmenter="deeplab", weights=tmp_path / "w.safetensors")
    (row,) = scenes.rows(out)
    assert (row["cycle_frames"], row["direction"]) == ("24", "right")
    assert scenes.likeness(scenes.image(out, row)) > 0.85


@pytest.mark.parametrize(
    ("content", "message"),
    [({"fc.weight": torch.ones(1)}, "does not fit"), (argparse.Namespace(), "plain weights")],
)
def test_other_files_are_refused(tmp_path, content, message):
    torch.save(content, tmp_path / "w.pth")
    with pytest.raises(InputError, match=message):
        deeplab.DeepLab(tmp_path / "w.pth")


def test_a_failed_download_says_what_to_do(monkeypatch):
    def offline(*args, **kwargs):
        raise URLError("no network")

    monkeypatch.setattr("torchvision.models._api.load_state_dict_from_url", offline)
    with pytest.raises(InputError, match=r"deeplabv3_resnet101.*--weights"):
        deeplab.DeepLab(None)
