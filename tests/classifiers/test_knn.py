import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

from gaitray.classifiers.knn import NearestNeighbours, squared_distances
from gaitray.model import Context


def predict(images, labels, queries, **settings):
    model = NearestNeighbours(**settings)
    return model.predictor(model.fit(images, np.array(labels), Context()), Context())(queries)


def flat(*levels):
    return np.array(levels, np.uint8)[:, None, None].repeat(4, 1).repeat(4, 2)


@given(seed=st.integers(0, 1000), pixels=st.integers(1, 5000), top=st.sampled_from([2, 256]))
def test_distances_are_exact(seed, pixels, top):
    rows = np.random.default_rng(seed).integers(0, top, (7, pixels), np.uint8)
    assert np.array_equal(squared_distances(rows[:3], rows), cdist(rows[:3], rows, "sqeuclidean"))


@pytest.mark.parametrize("weighting", ["uniform", "distance"])
def test_votes_match_scikit_learn(weighting):
    rng = np.random.default_rng(0)
    images, labels = rng.integers(0, 256, (4800, 6, 6), np.uint8), rng.integers(0, 4, 4200)
    known, queries = images[:4200], images[4200:]  # more than one block of each
    known[:, 0] = 0  # a margin that only the queries have ink in
    reference = KNeighborsClassifier(weights=weighting).fit(known.reshape(-1, 36) / 1, labels)
    ours = predict(known, labels, queries, weighting=weighting, balance_classes=False)
    rows = queries.reshape(-1, 36)
    fifth, sixth = reference.kneighbors(rows, 6)[0].T[-2:]
    clear = sixth - fifth > 1e-6  # scikit-learn has no rule for a tie
    assert clear.mean() > 0.99
    np.testing.assert_allclose(ours[clear], reference.predict_proba(rows)[clear], atol=1e-3)


@given(seed=st.integers(0, 1000), count=st.integers(8, 600), neighbours=st.integers(1, 8))
def test_of_equally_near_images_those_of_the_first_classes_vote(seed, count, neighbours):
    rng = np.random.default_rng(seed)
    levels, labels = rng.choice([8, 9, 11, 12], count), rng.permutation(count) % 8
    ours = predict(flat(*levels), labels, flat(10), neighbours=neighbours, balance_classes=False)
    voters = [label for _, label in sorted(zip(abs(levels - 10), labels, strict=True))[:neighbours]]
    np.testing.assert_allclose(ours[0], np.bincount(voters, minlength=8) / neighbours, atol=1e-3)


@given(levels=st.lists(st.integers(0, 255), min_size=2, max_size=124, unique=True))
def test_with_one_image_a_class_all_classes_rank_by_distance(levels):
    probabilities = predict(flat(*levels), range(len(levels)), flat(0))[0]
    assert np.array_equal(np.argsort(-probabilities), np.argsort(levels))


def test_balancing_lets_a_rare_class_win():
    arguments = flat(10, 11, 12, 200, 201, 13), [0, 0, 0, 0, 0, 1], flat(12)
    assert predict(*arguments, neighbours=4, balance_classes=False).argmax() == 0
    assert predict(*arguments, neighbours=4).argmax() == 1


def test_large_images_are_shrunk_unless_a_size_is_set():
    images = np.zeros((2, 224, 224), np.uint8)
    assert NearestNeighbours().rows(images).shape == (2, 64 * 64)
    assert NearestNeighbours(size=224).rows(images).shape == (2, 224 * 224)


def test_memory_does_not_grow_with_the_queries():
    images = np.random.default_rng(0).integers(0, 256, (5000, 4, 4), np.uint8)
    tracemalloc.start()
    predict(images, np.arange(5000) % 2, images)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 5000 * 8 / 2
