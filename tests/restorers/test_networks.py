"""What is particular to `gan` and `best`."""

import numpy as np
import pytest
import torch

from gaitray.images import read_grey, resize
from gaitray.model import Context
from gaitray.occlusion import FAMILIES, hide
from gaitray.restorers import quality
from gaitray.restorers.best import Best
from gaitray.restorers.field import enlarge
from gaitray.restorers.gan import Gan
from gaitray.restorers.gan_training import Generator
from gaitray.restorers.linear import Linear
from gaitray.restorers.mean import Mean

TOP_B = FAMILIES["block"]["topB"]


def psnr(restorer, training, test):
    masks = TOP_B.masks(test)
    restored = restorer.fit(training, [TOP_B], Context())(hide(test, masks), masks)
    return quality(test, restored, masks)["psnr"].mean()


def test_kernels_are_the_papers():
    assert Gan().kernel_for([FAMILIES["component"]["head"]]) == 3
    assert Gan().kernel_for([TOP_B]) == 5
    assert [Gan().kernel_for(list(family.values())) for family in FAMILIES.values()] == [4, 4]
    assert Gan(kernel=7).kernel_for([TOP_B]) == 7


@pytest.mark.parametrize("kernel", range(2, 10))
def test_the_generator_keeps_the_size(kernel):
    assert Generator(2, kernel)(torch.zeros(2, 1, 48, 48)).shape == (2, 1, 48, 48)


def test_an_epoch_passes_over_every_image_and_occlusion(walkers):
    shares = []
    context = Context(report=lambda done, apply: shares.append(done))
    Gan(epochs=2, size=16, width=2, batch_size=4).fit(walkers[0][:5], [TOP_B] * 3, context)
    assert len(shares) == 8  # 30 pairs, 4 at a time
    assert Gan().steps_for(pairs=15) == 1200
    with pytest.raises(ValueError, match="not both"):
        Gan(steps=5, epochs=5)


def test_the_discriminator_alone_trains_the_generator(walkers):
    images, masks = walkers[1][:1], TOP_B.masks(walkers[1][:1])
    views = []
    context = Context(report=lambda done, apply: views.append(apply(images, masks)))
    Gan(steps=5, size=32, width=8, l1_weight=0).fit(walkers[0], [TOP_B], context)
    assert not np.array_equal(views[0], views[-1])


def test_the_gan_is_recognisable_after_thirty_steps(walkers):
    # With running batch-norm statistics, which trail the weights, it is not.
    assert psnr(Gan(steps=30), *(resize(images, 64) for images in walkers)) > 22


def test_best_fills_larger_data_from_its_own_size(walkers):
    larger = [resize(images, 72) for images in walkers]
    assert psnr(Best(steps=1, size=32), *larger) > psnr(Mean(), *larger) + 3


def test_reshaped_bodies_differ_but_stay_centred(walkers):
    pixels = torch.tensor(walkers[0][:1, None] / 255, dtype=torch.float32)
    torch.manual_seed(0)
    bodies = enlarge(pixels, 50)
    assert torch.equal(bodies[:1], pixels)
    assert (bodies[1:] - pixels).abs().amax(dim=(1, 2, 3)).min() > 0.05
    profiles = bodies.sum(dim=(1, 2))
    assert (profiles @ torch.arange(32.0) / profiles.sum(dim=1)).std() < 0.05


def test_best_beats_linear_on_real_strangers(real_data):
    paths = sorted(real_data.glob("casia-b-gei/*/*/090.jpg"))
    training, test = np.split(np.stack([read_grey(path) for path in paths]), [140])
    assert psnr(Best(steps=50), training, test) > psnr(Linear(), training, test) + 1
