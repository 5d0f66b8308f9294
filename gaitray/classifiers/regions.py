"""What a frozen pretrained trunk makes of one horizontal band of a GEI."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from gaitray.arrays import Array, Images
from gaitray.classifiers.base import Extractor
from gaitray.classifiers.pretrained import create, given, weights_file
from gaitray.keys import key_names
from gaitray.model import Context

if TYPE_CHECKING:
    from torch import Tensor

# Channels at the freeze point, and at the end.
DENSENETS = {
    "densenet121": (608, 1024),
    "densenet161": (1200, 2208),
    "densenet169": (736, 1664),
    "densenet201": (992, 1920),
}


def architecture(trunk: str) -> str:
    return trunk.partition(".")[0]


@key_names("RegionFeatures", "trunk", "weights", "size", "band", "pooled")
@dataclass(frozen=True, kw_only=True)
class RegionFeatures(Extractor):
    uses_gpu: ClassVar[bool] = True

    trunk: str
    weights: Path | None
    size: int  # the band is stretched to this square
    band: tuple[float, float]  # top and bottom, as shares of the image's height
    pooled: bool  # False: float16 activations at a DenseNet's freeze point, for fine-tuning

    def pretrained_file(self) -> Path:
        return weights_file(self.trunk, self.weights)

    def bytes_per_image(self) -> int:
        if architecture(self.trunk) not in DENSENETS:
            return 4 * create(self.trunk, self.size, None, num_classes=0).head_hidden_size
        frozen, final = DENSENETS[architecture(self.trunk)]
        side = math.ceil(self.size / 4) // 8
        return 4 * final if self.pooled else 2 * frozen * side**2

    def load(self, context: Context) -> Callable[[Images], Array]:
        from torch import nn

        from gaitray.training.densenet import Tail, frozen_part
        from gaitray.training.device import place, seeded
        from gaitray.training.inference import infer
        from gaitray.training.pixels import Normalise, to_pixels

        with seeded(context):
            trunk = create(self.trunk, self.size, given(context), num_classes=0)
        network = nn.Sequential(Normalise(trunk.pretrained_cfg))
        if architecture(self.trunk) in DENSENETS:
            network.extend([frozen_part(trunk), *([Tail(trunk)] if self.pooled else [])])
        else:
            network.append(trunk)
        place(network, context.device)

        def features(images: Tensor) -> Tensor:
            top, bottom = (share * images.shape[1] for share in self.band)
            output = network(to_pixels(images[:, int(top) : math.ceil(bottom)], self.size))
            return output.float() if self.pooled else output.half()

        return lambda images: infer(network, features, images, device=context.device, chunk=4)
