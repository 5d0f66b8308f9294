"""The benchmarks compare like with like."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

from benchmarks import plain
from gaitray.classifiers import BACKBONES
from gaitray.restorers.gan_training import Generator, discriminator


def sizes(network):
    return sorted(parameter.shape for parameter in network.parameters())


@pytest.mark.parametrize("name", plain.BACKBONES)
def test_the_plain_classifiers_have_our_layers(name):
    assert sizes(plain.BACKBONES[name](3, 32)) == sizes(BACKBONES[name]().build(3, 32))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("kernel", [3, 4, 5])
def test_the_plain_gan_draws_what_ours_does(kernel):
    ours, theirs, pixels = Generator(32, kernel), plain.Generator(kernel), torch.rand(2, 1, 32, 32)
    weights = zip(theirs.state_dict(), ours.state_dict().values(), strict=True)
    theirs.load_state_dict(dict(weights))
    torch.testing.assert_close(ours(pixels), theirs(pixels), atol=1e-4, rtol=0)
    assert sizes(plain.critic(32)) == sizes(discriminator(32, 32))


def test_the_gpu_benchmark_needs_only_the_scientific_stack():
    absent = ["ray", "mlflow", "optuna", "pydantic", "natsort", "typer", "timm", "safetensors"]
    code = f"""
import sys; sys.modules.update(dict.fromkeys({absent})); sys.path.append("benchmarks")
import gpu
print(*(gpu.fit_ours(name, 1, gpu.walkers(16, 6), "cpu", 0) >= 0 for name in ("cnn", "gan")))"""
    root = Path(__file__).parents[2]
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True) == "True True\n"
    )
