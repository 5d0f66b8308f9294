import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import normalize

from gaitray.classifiers import discriminant
from gaitray.classifiers.fusion import DenseNetFusion
from gaitray.classifiers.regions import DENSENETS
from gaitray.model import Context


def standardised(features, training):
    return normalize((features - training.mean(0)) / (training.std(0) + training.std(0).mean()))


def test_variants_share_their_extractors():
    shared = set(DenseNetFusion(epochs=1).extractors())
    singles = [
        DenseNetFusion(regions=(region,), epochs=9, shrinkage=0.1, body=(0, 1)).extractors()[0]
        for region in ("body", "arms", "legs")
    ]
    assert set(singles) == shared and len(shared) == 3
    assert shared.isdisjoint(DenseNetFusion().extractors())


def test_only_a_densenet_is_fine_tuned():
    with pytest.raises(ValueError, match="epochs must be 0"):
        DenseNetFusion(trunk="resnet18", epochs=1)


@pytest.mark.parametrize("name", DENSENETS)
def test_the_table_of_widths_matches_timm(name):
    with torch.device("meta"):
        network = timm.create_model(name)
    first_tuned = network.features.denseblock4.denselayer4
    assert DENSENETS[name] == (first_tuned.conv1.in_channels, network.num_features)


def test_features_are_the_plain_networks_on_the_band_alone(random_weights):
    file = random_weights("densenet121")
    model = DenseNetFusion(trunk="densenet121", weights=file, size=32, legs=(0.5, 1))
    images = np.random.default_rng(0).integers(0, 256, (2, 64, 32), np.uint8)
    actual = model.extractors()[2].load(Context(pretrained=load_file(file)))(images)

    plain = timm.create_model("densenet121", checkpoint_path=file).eval()
    plain.reset_classifier(0)
    mean, deviation = (
        torch.tensor(plain.pretrained_cfg[k])[:, None, None] for k in ("mean", "std")
    )
    expected = plain((torch.tensor(images[:, None, 32:]) / 255 - mean) / deviation).detach()
    np.testing.assert_allclose(actual, expected, atol=0.03 * float(expected.max()))  # bfloat16


@given(seed=st.integers(0, 1000), classes=st.integers(2, 5), balance=st.booleans())
def test_without_shrinkage_the_ranking_is_scikit_learns(seed, classes, balance):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(classes), rng.integers(8, 30, classes))
    mixing = rng.normal(size=(6, 6))
    features = (rng.normal(size=(len(labels), 6)) + rng.normal(size=(classes, 6))[labels]) @ mixing
    priors = np.full(classes, 1 / classes) if balance else None
    normalised = standardised(features, features)
    expected = LinearDiscriminantAnalysis(priors=priors).fit(normalised, labels)
    ours = discriminant.probabilities(discriminant.fit(features, labels, 0, balance), features)
    assert np.array_equal(ours.argsort(), expected.predict_proba(normalised).argsort())


@given(seed=st.integers(0, 1000), scale=st.sampled_from([1e-3, 1, 1e3]))
def test_with_one_sample_a_class_all_classes_rank_by_distance(seed, scale):
    gallery, probes = np.random.default_rng(seed).normal(size=(2, 12, 200)) * scale
    probes += gallery
    ours = discriminant.probabilities(discriminant.fit(gallery, np.arange(12), 0.5, True), probes)
    distances = cdist(standardised(probes, gallery), standardised(gallery, gallery))
    assert np.array_equal((-ours).argsort(), distances.argsort())


def test_identical_samples_give_even_odds():
    weights = discriminant.fit(np.ones((4, 5)), np.arange(4) % 2, 0.5, True)
    assert discriminant.probabilities(weights, np.ones((1, 5))).tolist() == [[0.5, 0.5]]
