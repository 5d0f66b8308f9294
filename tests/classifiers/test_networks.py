import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from gaitray.classifiers.cnn import Cnn
from gaitray.classifiers.forest import Forest
from gaitray.classifiers.timm_model import ResNet18, TimmModel
from gaitray.data.generated import generate
from gaitray.model import Context, DivergedError

SMALL = {"width": 2, "dense": 8, "size": 8}


def test_the_default_cnn_has_the_papers_layers():
    shapes = [tuple(p.shape) for p in Cnn().build(3, 224).parameters() if p.ndim > 1]
    assert shapes == [
        *[(32, 1, 3, 3), (64, 32, 3, 3), (128, 64, 3, 3)],
        *[(128, 128 * 28 * 28), (64, 128), (3, 64)],
    ]


def test_an_epoch_shows_each_image_once_as_it_is_and_five_times_moved(bars, monkeypatch):
    monkeypatch.setattr("gaitray.training.precision.has_bf16", lambda _: False)  # and its trial
    seen = []

    class Watched(Cnn):
        def build(self, classes, size):
            network = super().build(classes, size)
            network.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs[0]))
            return network

    labels = np.arange(4) % 2
    Watched(width=2, epochs=2, batch_size=8).fit(bars(labels), labels, Context())
    assert len(seen) == 2 * 6 * 4
    for image in torch.tensor(bars(labels)) / 255:
        assert sum(torch.equal(pixels[0], image) for pixels in seen) == 2


@pytest.mark.parametrize(("balance", "share"), [(True, 0.5), (False, 0.2)])
@pytest.mark.parametrize(
    ("backbone", "settings"),
    [(Cnn, SMALL | {"batch_size": 120, "epochs": 50, "learning_rate": 0.02}), (Forest, {})],
)
def test_balancing_evens_the_odds_when_images_say_nothing(backbone, settings, balance, share):
    images, labels = np.zeros((20, 8, 8), np.uint8), np.repeat([0, 1], [16, 4])
    model = backbone(**settings, balance_classes=balance)
    predict = model.predictor(model.fit(images, labels, Context()), Context())
    assert predict(images[:1])[0, 1] == pytest.approx(share, abs=0.07)


def test_only_built_in_networks_have_their_layers_replaced(bars):
    wide = torch.nn.Conv2d(64, 64, 3, padding=1)

    class Mine(Cnn):
        def build(self, classes, size):
            last = torch.nn.Conv2d(64, classes, size)
            return torch.nn.Sequential(torch.nn.Conv2d(1, 64, 1), wide, last, torch.nn.Flatten())

    Mine(size=8, epochs=1).fit(bars([0, 1]), np.arange(2), Context())
    assert type(wide) is torch.nn.Conv2d
    for model in (Cnn(), ResNet18()):
        assert "_Convolution" in repr(model.build(2, 32))


def test_another_seed_gives_other_weights(bars):
    labels, model = np.arange(2), Cnn(**SMALL, epochs=1)
    one, two = (model.fit(bars(labels), labels, Context(seed=seed)) for seed in (1, 2))
    assert not np.array_equal(one["1.weight"], two["1.weight"])


def test_a_network_with_batch_norm_predicts_what_it_has_learnt():
    # With running averages of its statistics it gives every walker the same class.
    walkers = generate(32, subjects=16)
    labels = (walkers.table["gender"] == "male").to_numpy(int)
    model = ResNet18(epochs=3, augmented_copies=0)
    predict = model.predictor(model.fit(walkers.images, labels, Context()), Context())
    assert np.mean(predict(walkers.images).argmax(1) == labels) > 0.85


def test_divergence_is_an_error(bars):
    class Overflowing(Cnn):
        def build(self, classes, size):
            return super().build(classes, size).append(torch.nn.Threshold(1e9, float("inf")))

    with pytest.raises(DivergedError):
        Overflowing(**SMALL).fit(bars([0, 1]), np.arange(2), Context())


def test_embeddings_are_the_last_hidden_layer(bars):
    images, model = bars([0, 1]), Cnn(**SMALL, epochs=1)
    weights = model.fit(images, np.arange(2), Context())
    logits = model.embedder(weights, Context())(images) @ weights["7.weight"].T + weights["7.bias"]
    expected = model.predictor(weights, Context())(images)
    np.testing.assert_allclose(torch.tensor(logits).softmax(1), expected, atol=0.01)


def test_training_starts_from_the_given_weights(bars, random_weights):
    file = random_weights("test_resnet")
    model = TimmModel(model="test_resnet", weights=file, epochs=1, learning_rate=1e-8)
    start = load_file(file)
    weights = model.fit(bars([0, 1]), np.arange(2), Context(seed=5, pretrained=start))
    name = "layer1.0.conv1.weight"
    np.testing.assert_allclose(weights[f"1.{name}"], start[name], atol=1e-6)
    with pytest.raises(ValueError, match=r"context\.pretrained"):
        model.fit(bars([0, 1]), np.arange(2), Context())
