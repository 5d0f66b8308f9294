"""What the planner relies on, for every backbone and for the manual's own example."""

import dataclasses
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy
import torch

from gaitray.classifiers import BACKBONES
from gaitray.model import Context, is_random

MANUAL = Path(__file__).parents[2] / "docs" / "extending.md"
EXAMPLE = re.search(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]
BRIEFLY = {"epochs": 6, "augmented_copies": 1, "batch_size": 12}
FUSION = {"trunk": "densenet121", "weights": "densenet121", "size": 32, "regions": ("body", "legs")}
CASES = {
    "knn": ("knn", {"neighbours": 3}),
    "parts": ("parts", {"head": 0.5, "legs": 0.5, "gamma": 0.5}),
    "forest": ("forest", {"trees": 15}),
    "cnn": ("cnn", BRIEFLY | {"width": 8, "size": 20, "dropout": 0.1, "epochs": 30}),
    "compact": ("compact", BRIEFLY | {"width": 4, "size": 21, "epochs": 12}),
    "logistic": ("logistic", {}),
    "resnet18": ("resnet18", BRIEFLY | {"epochs": 7, "batch_size": 6}),
    "transformer": ("timm", BRIEFLY | {"model": "test_vit", "weights": "test_vit", "epochs": 15}),
    "frozen": ("densenet-fusion", FUSION),
    "fine-tuned": ("densenet-fusion", FUSION | {"epochs": 2, "batch_size": 12}),
    "other trunk": ("densenet-fusion", FUSION | {"trunk": "test_resnet", "weights": "test_resnet"}),
    "gaitbase": ("gaitbase", {"steps": 30, "size": 32, "strips": 4, "frames": 2, "batch_size": 9}),
    "own": ("own", BRIEFLY | {"learning_rate": 0.01}),
}
LABELS = np.arange(12) % 3
NO_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def backbone(name):
    if name != "own":
        return BACKBONES[name]
    namespace = {"__name__": "builtins"}
    exec(EXAMPLE, namespace)
    return namespace["Perceptron"]


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=NO_CUDA)])
def device(request):
    return request.param


@pytest.fixture(scope="module", params=CASES)
def case(request, device, bars, random_weights):
    name, settings = CASES[request.param]
    if "weights" in settings:
        settings = settings | {"weights": random_weights(settings["weights"])}
    model = backbone(name)(**settings)
    file = model.pretrained_file()
    context = Context(
        seed=2**40, device=device, pretrained=file and safetensors.numpy.load_file(file)
    )
    inputs = np.concatenate([bars(LABELS), bars(LABELS, seed=1)])
    if model.extractors():
        inputs = np.stack([extractor.load(context)(inputs) for extractor in model.extractors()], 1)
    if model.reads_frames:  # strips tell heights apart, so the bars lie down
        inputs = inputs.swapaxes(1, 2)[:, None].repeat(3, axis=1)
    train, test = np.split(inputs, 2)
    weights = model.fit(train, LABELS, context)
    predict = model.predictor(safetensors.numpy.load(safetensors.numpy.save(weights)), context)
    return SimpleNamespace(
        model=model, context=context, train=train, test=test, weights=weights, predict=predict
    )


def test_every_backbone_is_covered():
    assert {name for name, _ in CASES.values()} >= set(BACKBONES)
    assert len(EXAMPLE.splitlines()) < 30


def test_a_loss_of_ones_own_is_taken_for_one_of_classes():
    own = backbone("own")
    smoothed = type("Smoothed", (own,), {"build_loss": lambda *_: None})
    declared = type("Declared", (smoothed,), {"regresses": True})
    assert [cls().takes_numbers() for cls in (own, smoothed, declared)] == [True, False, True]


def test_importing_the_backbones_is_light():
    heavy = "{'torch', 'timm', 'sklearn', 'scipy'} & set(sys.modules)"
    code = f"import sys, gaitray.classifiers as c; c.ResNet18().pretrained_file(); print({heavy})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_stored_weights_classify_new_images(case):
    probabilities = case.predict(case.test)
    assert probabilities.shape == (12, 3)
    assert probabilities.min() >= 0
    np.testing.assert_allclose(probabilities.sum(1), 1, rtol=1e-5)
    assert np.array_equal(probabilities.argmax(1), LABELS)


def test_it_learns_a_number(case):
    numbers = np.array([-1.0, 0.2, 1.4])[LABELS]  # the best constant errs by 0.8
    weights = safetensors.numpy.save(case.model.fit(case.train, numbers, case.context))
    found = case.model.predictor(safetensors.numpy.load(weights), case.context)(case.test)
    assert case.model.takes_numbers() and found.shape == (12, 1)
    assert np.abs(found[:, 0] - numbers).mean() < 0.55


def test_one_that_has_no_randomness_ignores_its_seed(case):
    weights = case.model.fit(case.train, LABELS, dataclasses.replace(case.context, seed=1))
    same = all(np.array_equal(weights[name], case.weights[name]) for name in weights)
    assert same != is_random(case.model)


def test_a_prediction_ignores_the_rest_of_its_batch(case):
    together = case.predict(case.test)
    assert np.array_equal(case.predict(case.test[5:6]), together[5:6])
    assert np.array_equal(case.predict(case.test[::-1]), together[::-1])


def test_embeddings_put_like_images_close(case):
    embed = case.model.embedder(case.weights, case.context)
    distances = np.linalg.norm(embed(case.test)[:, None] - embed(case.train), axis=2)
    assert np.array_equal(LABELS[distances.argmin(1)], LABELS)


def test_neither_earlier_work_nor_looking_on_changes_a_fit(case):
    shares, glimpses = [], []

    def look(done, apply):
        shares.append(done)
        if len(shares) == 1 or done == 1:
            glimpses.append(apply(case.test))

    torch.rand(7), np.random.rand(7)
    again = case.model.fit(case.train, LABELS, dataclasses.replace(case.context, report=look))
    expected = case.predict(case.test)
    assert np.array_equal(case.model.predictor(again, case.context)(case.test), expected)
    for name in case.weights.keys() - {"forest"}:  # skops writes object addresses into its bytes
        assert np.array_equal(again[name], case.weights[name])
    if getattr(case.model, "epochs", 0) or hasattr(case.model, "steps"):
        np.testing.assert_allclose(shares, np.arange(1, len(shares) + 1) / len(shares))
        assert not np.array_equal(glimpses[0], expected)
        assert np.array_equal(glimpses[-1], expected)


def test_extractors_state_their_size(case):
    for region, extractor in enumerate(case.model.extractors()):
        assert extractor.bytes_per_image() == case.train[0, region].nbytes
        assert extractor.pretrained_file() == case.model.pretrained_file()


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("cnn", "epochs", 0),
        ("cnn", "dropout", 1),
        ("cnn", "size", 4),
        ("resnet18", "learning_rate", float("nan")),
        ("knn", "neighbours", 0),
        ("forest", "trees", 0),
        ("densenet-fusion", "regions", ()),
        ("densenet-fusion", "regions", ("body", "body")),
        ("densenet-fusion", "regions", ("head",)),
        ("densenet-fusion", "arms", (0.6, 0.2)),
        ("densenet-fusion", "shrinkage", 0),
    ],
)
def test_a_setting_out_of_range_is_named(name, setting, value):
    with pytest.raises(ValueError, match=f"^{setting} must"):
        BACKBONES[name](**{setting: value})
