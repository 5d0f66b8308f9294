import numpy as np
import pytest
import safetensors.numpy


@pytest.fixture(scope="session")
def bars():
    """Makes noisy 32 px images whose class is the place of a bright upright bar."""

    def make(labels, seed=0):
        images = np.random.default_rng(seed).integers(0, 40, (len(labels), 32, 32), np.uint8)
        for image, label in zip(images, labels, strict=True):
            image[:, 2 + 10 * label : 10 + 10 * label] += 200
        return images

    return make


@pytest.fixture(scope="session")
def random_weights(tmp_path_factory):
    """Makes a weights file for a timm model, so that no test downloads one."""
    import timm
    import torch

    from gaitray.training.device import weights_of

    folder = tmp_path_factory.mktemp("weights")

    def make(name):
        path = folder / f"{name}.safetensors"
        if not path.exists():
            torch.manual_seed(0)
            safetensors.numpy.save_file(weights_of(timm.create_model(name)), path)
        return path

    return make
