"""Each rearrangement for speed computes what the plain module does."""

import copy

import pytest
import timm
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from torch import nn

from gaitray.restorers.gan_training import Generator, _to_grey
from gaitray.training import winograd
from gaitray.training.convolutions import accelerate
from gaitray.training.densenet import FusedTail, Tail, frozen_part
from gaitray.training.device import place
from gaitray.training.pooled_convolutions import PooledConvolutions


def assert_close(actual, expected, share=1e-4):
    tolerance = share * float(expected.detach().abs().max())
    torch.testing.assert_close(actual.cpu().double(), expected.double(), rtol=0, atol=tolerance)


def plain_blocks(fast):
    layers = copy.deepcopy(fast.layers).double()
    blocks = nn.Sequential(*(m for c in layers for m in (c, nn.LeakyReLU(), nn.MaxPool2d(2))))
    return blocks, lambda pixels: blocks(pixels.double()).permute(0, 2, 3, 1).flatten(1)


@given(
    count=st.integers(1, 5),
    height=st.integers(8, 37),
    width=st.integers(8, 37),
    widths=st.lists(st.integers(1, 9), min_size=1, max_size=3),
    background=st.booleans(),
)
@example(count=5, height=128, width=128, widths=[4, 8, 16], background=True)  # two micro-batches
def test_pooled_convolutions_match_plain_blocks(count, height, width, widths, background):
    torch.manual_seed(0)
    fast = place(PooledConvolutions(widths), "cpu")
    blocks, plain = plain_blocks(fast)
    pixels = torch.rand(count, 1, height, width)
    if background:  # as in a GEI, where whole pooling windows tie
        pixels[..., : 2 * width // 3] = pixels[0, :, height // 4 :] = pixels[1:2] = 0

    actual, expected = fast(pixels), plain(pixels)
    assert_close(actual, expected)
    direction = torch.randn_like(actual)
    actual.backward(direction)
    expected.backward(direction.double())
    for ours, theirs in zip(fast.parameters(), blocks.parameters(), strict=True):
        assert_close(ours.grad, theirs.grad)


def test_a_large_image_is_scored_alone_and_its_blank_patches_once(monkeypatch):
    fast, pixels = PooledConvolutions([4, 8]).eval(), torch.zeros(2, 1, 96, 96)
    pixels[1] = torch.rand(96, 96)
    counts, convolve = [], winograd.convolve
    monkeypatch.setattr(
        winograd, "convolve", lambda *given: counts.append(len(given[1])) or convolve(*given)
    )
    assert_close(fast(pixels), plain_blocks(fast)[1](pixels))
    assert counts == [9, 144]  # the blank image has four corners, four edges and an inside


def test_a_saliency_map_reaches_blank_pixels():
    fast, pixels = PooledConvolutions([4, 8]), torch.zeros(1, 1, 16, 16, requires_grad=True)
    ours, theirs = (
        torch.autograd.grad(f(pixels).sum(), pixels) for f in (fast, plain_blocks(fast)[1])
    )
    assert_close(ours[0], theirs[0])


@given(
    height=st.integers(1, 13),
    width=st.integers(1, 13),
    bias=st.booleans(),
    stride=st.integers(1, 3),
)
@example(height=2, width=1, bias=True, stride=1)
@example(height=4, width=3, bias=False, stride=1)
@example(height=4, width=3, bias=False, stride=2)
@example(height=30, width=35, bias=True, stride=1)  # in two parts
def test_wide_convolutions_match_plain_ones(height, width, bias, stride):
    torch.manual_seed(0)
    plain = nn.Conv2d(64, 66, 3, stride, padding=1, bias=bias)
    fast, values = place(accelerate(copy.deepcopy(plain)), "cpu"), torch.randn(8, 64, height, width)
    assert type(fast) is not nn.Conv2d
    direction = torch.randn_like(plain(values))

    def output_and_gradients(layer):
        output = layer(values.requires_grad_())
        return output, *torch.autograd.grad(output, [values, *layer.parameters()], direction)

    for ours, theirs in zip(*map(output_and_gradients, (fast, plain)), strict=True):
        assert_close(ours, theirs)


@pytest.mark.parametrize(
    "unusual",
    [{"padding": 0}, {"dilation": 2}, {"groups": 2}, {"padding_mode": "reflect"}],
)
def test_other_convolutions_are_left_alone(unusual):
    assert type(accelerate(nn.Conv2d(128, 128, 3, **{"padding": 1} | unusual))) is nn.Conv2d


@pytest.mark.parametrize("kernel", [2, 3, 4, 5])
def test_the_generators_last_layer_is_a_transposed_convolution(kernel):
    layer, parts = place(Generator(3, kernel), "cpu").last, torch.randn(2, 2, 3, 5, 6)
    assert_close(_to_grey(layer, *parts), layer(torch.cat(list(parts), dim=1)))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_pooled_convolutions_match_in_bfloat16(device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs CUDA")
    torch.manual_seed(0)
    fast, pixels = PooledConvolutions([4, 8, 8]), torch.rand(2, 1, 18, 18)
    expected = plain_blocks(fast)[1](pixels)
    with torch.autocast(device, torch.bfloat16):
        assert_close(place(fast, device)(pixels.to(device)), expected, share=0.03)


@pytest.fixture
def densenet():
    torch.manual_seed(0)
    network = timm.models.DenseNet(growth_rate=4, block_config=(2, 2, 2, 6), num_classes=0)
    for norm in network.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.weight.data.normal_(0.7, 0.5)  # some scales are negative
            norm.bias.data.normal_(0.2, 0.2)
            norm.running_mean.normal_(0, 0.2)
            norm.running_var.uniform_(0.5, 2)
    return network.eval()


@pytest.mark.parametrize("size", [64, 77])
def test_the_two_parts_of_a_densenet_match_the_whole(densenet, size):
    parts = copy.deepcopy(densenet)
    frozen, tail = place(frozen_part(parts), "cpu"), place(Tail(parts), "cpu")
    pixels = torch.randn(3, 3, size, size)
    with torch.no_grad():
        activations = frozen(pixels)

    actual, expected = tail(activations), densenet(pixels)
    assert_close(actual, expected)
    direction = torch.randn_like(actual)
    actual.backward(direction)
    expected.backward(direction)
    tuned = list(densenet.features.denseblock4.values())[3:]
    kernels = [conv.weight for layer in tuned for conv in (layer.conv1, layer.conv2)]
    for ours, theirs in zip(tail.parameters(), kernels, strict=True):
        assert_close(ours.grad, theirs.grad)


def test_the_fused_tail_averages_each_samples_own_regions(densenet):
    with torch.no_grad():
        stored = frozen_part(densenet)(torch.randn(6, 3, 64, 64)).unflatten(0, (2, 3)).half()
    expected = torch.stack([Tail(densenet)(sample.float()).mean(0) for sample in stored])
    assert_close(FusedTail(densenet)(stored), expected)


@pytest.mark.parametrize("channels", [1, 2, 7])
def test_a_narrow_strided_shortcut_trains_without_a_crash(channels):
    plain = nn.Conv2d(channels, 2 * channels, 1, 2)
    fast = place(copy.deepcopy(plain), "cpu")
    values = torch.randn(8, 32, 22, channels, requires_grad=True).permute(0, 3, 1, 2)
    for layer in plain.double(), fast:
        layer(values.to(layer.weight)).square().sum().backward()
    assert_close(fast.weight.grad, plain.weight.grad)
