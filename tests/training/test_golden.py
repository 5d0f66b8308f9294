"""A model's output may change only together with its key, or stored results would go stale.

After adding a model or raising a `version`, run `python tests/training/test_golden.py`. It
records the cases whose key is new, and never changes the output recorded for a key.
"""

import json
import tempfile
from dataclasses import is_dataclass
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import timm
import torch

from gaitray.classifiers import BACKBONES, Classifier
from gaitray.classifiers.regions import RegionFeatures
from gaitray.images import Walk
from gaitray.keys import digest
from gaitray.model import Context, read_pretrained
from gaitray.occlusion import FAMILIES, KINDS, Occlusion, hide, sliding
from gaitray.restorers import RESTORERS, FrameRestorer
from gaitray.training import inference, precision

RECORD = Path(__file__).with_name("golden.json")
BRIEFLY = {"epochs": 1, "augmented_copies": 1, "batch_size": 8}
FUSION = {"trunk": "densenet121", "weights": "densenet121", "size": 32}
SETTINGS = {  # by the kind's name, and after a slash that of a variant
    "cnn": BRIEFLY | {"width": 8, "dropout": 0.1, "learning_rate": 0.003, "epochs": 5},
    "compact": BRIEFLY | {"width": 4, "epochs": 2, "learning_rate": 1e-3},
    # At first it sees little but every 32nd pixel, and at 32 px that one is blank.
    "resnet18": BRIEFLY | {"size": 64, "learning_rate": 1e-4, "batch_size": 12},
    "timm": BRIEFLY | {"model": "test_resnet", "weights": "test_resnet", "learning_rate": 1e-4},
    "knn/distance": {"weighting": "distance"},
    "parts": {"neighbours": 3, "weighting": "distance"},
    "forest": {"trees": 5},
    "densenet-fusion": FUSION,
    "densenet-fusion/fine-tuned": FUSION | {"epochs": 1, "batch_size": 6},
    "gaitbase": {"steps": 4, "size": 32, "strips": 4, "frames": 2, "learning_rate": 3e-4},
    "gan": {"steps": 4, "size": 32, "width": 4, "batch_size": 4, "learning_rate": 0.003},
    "best": {"steps": 24, "size": 32, "width": 4, "learning_rate": 0.03},
    "image": {"path": "mask.pgm"},
}
FIXED = FAMILIES["block"] | FAMILIES["component"] | sliding(2)
CLASSES = BACKBONES | RESTORERS | KINDS
CASES = [*CLASSES | SETTINGS, *FIXED]
LABELS = np.array([0, 1, 2] * 3 + [0, 0, 1])


def figures():
    """Sixteen 32 px figures, drawn with integers so that every machine has the same."""
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:32, :32]
    girth, stride = rng.integers(2, 6, (2, 16, 1, 1))
    girth[:12] = 2 + 2 * LABELS[:, None, None]  # something to learn
    width = np.where(y < 6, 2, girth) + np.maximum(y - 18, 0) * stride // 7
    inside = abs(x - 16 + (y < 6) * girth // 2) <= width
    return (inside * (250 - 4 * y - rng.integers(0, 60, inside.shape))).astype(np.uint8)


def fixed_weights(name, folder):
    """A file whose bytes, and so its key, depend on neither the processor nor torch."""
    rng, state, path = np.random.default_rng(0), {}, folder / f"{name}.safetensors"
    for key, value in sorted(timm.create_model(name).state_dict().items()):
        if value.is_floating_point():
            noise = rng.integers(-100, 101, value.shape) / 100
            scaled = noise * np.sqrt(6 / value[0].numel()) if value.ndim > 1 else noise / 10
            is_scale = value.ndim == 1 and key.endswith(("weight", "var"))
            state[key] = (scaled + is_scale).astype(np.float32)
    safetensors.numpy.save_file(state, path)
    return path


def build(case, folder):
    if case in FIXED:
        return FIXED[case]
    settings = dict(SETTINGS.get(case, {}))
    if "weights" in settings:
        settings["weights"] = fixed_weights(settings["weights"], folder)
    if "path" in settings:
        settings["path"] = folder / settings["path"]
        settings["path"].write_bytes(b"P5 3 2 255 \xff\0\0\0\xff\0")
    return CLASSES[case.partition("/")[0]](**settings)


def output(model):
    """A few numbers, each within about 1 of zero."""
    images = figures()
    walk = Walk(images, np.arange(16), np.full(16, 1 / 16, np.float32), 8)
    if isinstance(model, Occlusion) and model.reads_frames:
        return sketch(model.occlude_walk(walk).walk.frames / 255 / 32)  # warps round variously
    if isinstance(model, Occlusion):
        return sketch(model.masks(images))
    file = model.pretrained_file()
    context = Context(seed=3, pretrained=file and read_pretrained(file))
    if isinstance(model, FrameRestorer):
        return sketch(model.restore_walk(KINDS["fence"]().occlude_walk(walk)).walk.frames / 255 / 4)
    if not isinstance(model, Classifier):
        occlusions = [FIXED["topB"], FIXED["leftB"]]
        masks = occlusions[0].masks(images[12:])
        restore = model.fit(images[:12], occlusions, context)
        return sketch(restore(hide(images[12:], masks), masks) / 255)
    if model.extractors():
        images = np.stack([each.load(context)(images) for each in model.extractors()], axis=1)
    if model.reads_frames:
        images = np.stack([np.roll(images, shift, axis=2) for shift in range(3)], axis=1)
    weights = model.fit(images[:12], LABELS, context)
    vectors = model.embedder(weights, context)(images[12:]).astype(float)
    # Distances, since the signs of a projection's axes are arbitrary.
    distances = np.log1p(np.linalg.norm([*vectors[1:] - vectors[0], vectors[0]], axis=1))
    return np.append(model.predictor(weights, context)(images[12:]), distances)


def sketch(values):
    """Sums with random signs. A change of one pixel from black to white moves each by 1/20."""
    return np.random.default_rng(0).choice([-1, 1], (8, values.size)) @ values.ravel() / 20


def make_portable(monkeypatch):
    """Forces float32, and a dropout whose masks do not depend on torch's maths library."""

    def dropout(values, p, training, inplace=False):
        return values * (torch.rand(values.shape) >= p) / (1 - p) if training and p else values

    monkeypatch.setattr(torch.nn.functional, "dropout", dropout)
    for module in (precision, inference):
        monkeypatch.setattr(module, "has_bf16", lambda device: False)


@pytest.mark.parametrize("case", CASES)
def test_the_same_key_gives_the_same_output(case, tmp_path, monkeypatch):
    make_portable(monkeypatch)
    model, recorded = build(case, tmp_path), json.loads(RECORD.read_text()).get(case, {})
    assert digest(model) == recorded.get("key"), f"the key is new; if that is meant, run {__file__}"
    np.testing.assert_allclose(
        output(model),
        recorded["output"],
        rtol=0,
        atol=0.005,  # other processors have differed by up to 0.001
        err_msg="the output changed under the same key: undo that, or raise the class's `version`",
    )


def test_every_built_in_class_pins_its_names_in_keys():
    for cls in (*CLASSES.values(), *map(type, FIXED.values()), RegionFeatures):
        assert all("_key_names" in vars(base) for base in cls.__mro__ if is_dataclass(base)), cls


def test_the_extractors_key_is_the_released_one():
    assert digest(BACKBONES["densenet-fusion"]().extractors()) == "783c50b6c86dc80441a5129d0bc9b42c"


if __name__ == "__main__":
    make_portable(pytest.MonkeyPatch())
    record, lines = json.loads(RECORD.read_text()), []
    with tempfile.TemporaryDirectory() as scratch:
        for case in CASES:
            model = build(case, Path(scratch))
            if record.get(case, {}).get("key") != digest(model):
                record[case] = {"key": digest(model), "output": output(model).round(5).tolist()}
            lines.append(f'"{case}": {json.dumps(record[case])}')
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
