"""Silhouettes by torchvision's DeepLabv3."""

import pickle
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torchvision.models import segmentation

from gaitray.errors import InputError
from gaitray.gei.video import Frames

PRETRAINED = segmentation.DeepLabV3_ResNet101_Weights.COCO_WITH_VOC_LABELS_V1
PERSON = PRETRAINED.meta["categories"].index("person")


class DeepLab:
    """A segmenter on any of torchvision's three DeepLabv3s, with Pascal VOC's 21 classes."""

    def __init__(self, weights: Path | None) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        state = _download() if weights is None else _load(weights)
        if "backbone.layer3.22.conv1.weight" in state:
            build = segmentation.deeplabv3_resnet101
        elif "backbone.conv1.weight" in state:
            build = segmentation.deeplabv3_resnet50
        else:
            build = segmentation.deeplabv3_mobilenet_v3_large
        network = build(weights=None, weights_backbone=None, aux_loss=False)
        try:
            network.load_state_dict({k: v for k, v in state.items() if not k.startswith("aux_")})
        except RuntimeError:
            raise InputError(
                f"{weights}: does not fit torchvision's DeepLabv3. Give the state dict of "
                "deeplabv3_resnet101, deeplabv3_resnet50 or deeplabv3_mobilenet_v3_large, "
                "with 21 classes."
            ) from None
        self.network = network.eval().to(self.device, memory_format=torch.channels_last)
        self.normalise = PRETRAINED.transforms(resize_size=None)

    def __call__(self, frames: Frames, rate: float) -> Frames:
        on_gpu = self.device.type == "cuda"
        while batch := list(islice(frames, 16 if on_gpu else 2)):
            numbers, images = zip(*batch, strict=True)
            with torch.inference_mode(), torch.autocast(self.device.type, enabled=on_gpu):
                rgb = torch.from_numpy(np.stack(images)).to(self.device).flip(3).permute(0, 3, 1, 2)
                classes = self.network(self.normalise(rgb))["out"].argmax(dim=1)
                masks = (classes == PERSON).to(torch.uint8).mul(255).cpu().numpy()
            yield from zip(numbers, masks, strict=True)


def _download() -> dict[str, torch.Tensor]:
    try:
        return dict(PRETRAINED.get_state_dict(check_hash=True, weights_only=True))
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"DeepLabv3's weights could not be downloaded ({error}). "
            f"Fetch {PRETRAINED.url} on another machine and give it with --weights."
        ) from None


def _load(path: Path) -> dict[str, torch.Tensor]:
    try:
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except (
        OSError,
        EOFError,
        RuntimeError,
        TypeError,
        ValueError,
        KeyError,
        IndexError,
        pickle.UnpicklingError,
        SafetensorError,
    ):
        raise InputError(
            f"{path}: is not a file of plain weights. Give a .safetensors file, "
            "or a .pth file that holds only a state dict."
        ) from None
