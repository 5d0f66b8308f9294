"""Linear discriminant analysis that fits even with one sample a class; for a number, a ridge."""

import numpy as np

from gaitray.arrays import Array, Weights

_TAIL = 4  # the power with which the probability of a far class falls


def fit(features: Array, labels: Array, shrinkage: float, balance_classes: bool) -> Weights:
    """Fits the model. Its within-class covariance is shrunk toward a sphere, or is one if zero."""
    from scipy import linalg

    scaling = _scaling(features)
    features = normalise(scaling, features)
    counts = np.bincount(labels)
    means = np.stack([features[labels == label].mean(0) for label in range(len(counts))])
    centre = means.mean(0)
    features -= means[labels]
    means -= centre
    covariance = features.T @ features / len(labels)
    variance = covariance.diagonal().mean() or np.square(means).mean() or 1.0
    covariance *= 1 - shrinkage
    covariance[np.diag_indices_from(covariance)] += shrinkage * variance

    root = linalg.cholesky(covariance, lower=True)
    whitened = linalg.solve_triangular(root, means.T, lower=True)
    axes = linalg.svd(whitened, full_matrices=False)[0][:, : max(len(counts) - 1, 1)]
    projection = linalg.solve_triangular(root, axes, lower=True, trans="T")
    return scaling | {
        "centre": centre,
        "projection": np.ascontiguousarray(projection),
        "means": means @ projection,
        "log_prior": np.zeros(len(counts)) if balance_classes else np.log(counts / len(labels)),
    }


def fit_numbers(features: Array, numbers: Array, shrinkage: float) -> Weights:
    """Fits a linear regression whose covariance is shrunk toward a sphere, as that of `fit` is."""
    from sklearn.linear_model import Ridge

    scaling = _scaling(features)
    features = normalise(scaling, features)
    variance = features.var(0).mean() or 1.0
    penalty = len(numbers) * variance * shrinkage / max(1 - shrinkage, 1e-6)
    ridge = Ridge(penalty, solver="cholesky").fit(features, numbers)
    return scaling | {"slopes": ridge.coef_[:, None], "intercept": np.array([ridge.intercept_])}


def predict(weights: Weights, features: Array) -> Array:
    """Returns the `probabilities` of classes, or numbers [sample, 1]."""
    if "slopes" not in weights:
        return probabilities(weights, features)
    return normalise(weights, features) @ weights["slopes"] + weights["intercept"]


def _scaling(features: Array) -> Weights:
    deviation = features.std(0, dtype=np.float64)
    return {
        "origin": features.mean(0, dtype=np.float64),
        # The floor keeps a feature that barely varied in training from swamping the rest later.
        "spread": deviation + (deviation.mean() or 1.0),
    }


def normalise(weights: Weights, features: Array) -> Array:
    """Standardises features and scales them to unit length, which suits a spherical prior."""
    standard = (features - weights["origin"]) / weights["spread"]
    return standard / np.linalg.norm(standard, axis=1, keepdims=True).clip(min=1e-12)


def project(weights: Weights, features: Array) -> Array:
    """Returns coordinates in which each class spreads equally in all directions."""
    return (normalise(weights, features) - weights["centre"]) @ weights["projection"]


def probabilities(weights: Weights, features: Array) -> Array:
    """Returns probabilities with the Gaussian model's ranking and, for near classes, its odds.

    Gaussian tails would round every far class to zero, and so lose its rank. These fall slower.
    """
    means = weights["means"]
    scores = project(weights, features) @ means.T - np.square(means).sum(1) / 2
    scores += weights["log_prior"]
    odds = (1 + (scores.max(1, keepdims=True) - scores) / _TAIL) ** -_TAIL
    return (odds / odds.sum(1, keepdims=True)).astype(np.float32)
