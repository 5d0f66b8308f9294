"""Logistic regression on raw pixels; for a number, ridge regression."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gaitray.arrays import Array, Images, Weights
from gaitray.classifiers.base import PixelClassifier, Predictor, are_numbers
from gaitray.keys import key_names
from gaitray.model import Context

_APPLIED = 1024  # images at a time, which bounds the memory


@key_names("Logistic", "penalty")
@dataclass(frozen=True, kw_only=True)
class Logistic(PixelClassifier):
    regresses: ClassVar[bool] = True
    deterministic: ClassVar[bool] = True

    penalty: float = 1.0  # on the squared slopes: scikit-learn's 1 / C, at 64 px

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ranges(penalty=(1e-6, 1e6))

    def fit(self, inputs: Array, labels: Array, context: Context) -> Weights:
        from sklearn.linear_model import LogisticRegression, Ridge

        pixels = self._pixels(inputs)
        centre = pixels.mean(0)
        pixels -= centre
        if are_numbers(labels):
            model = Ridge(self.penalty, copy_X=False)
        else:
            balance = "balanced" if self.balance_classes else None
            model = LogisticRegression(C=1 / self.penalty, class_weight=balance, max_iter=1000)
        slopes = np.atleast_2d(model.fit(pixels, labels).coef_).astype(float)
        intercepts = model.intercept_ - slopes @ centre
        if len(slopes) == 1 and not are_numbers(labels):  # of two classes, it scores the second
            slopes, intercepts = np.r_[-slopes, slopes] / 2, np.r_[-intercepts, intercepts] / 2
        return {"slopes": slopes.T.copy(), "intercepts": intercepts}

    def predictor(self, weights: Weights, context: Context) -> Predictor:
        from scipy.special import softmax

        scores = self.embedder(weights, context)
        return scores if len(weights["intercepts"]) == 1 else lambda x: softmax(scores(x), axis=1)

    def embedder(self, weights: Weights, context: Context) -> Predictor:
        def scores(images: Images) -> Array:
            parts = np.split(images, range(_APPLIED, len(images), _APPLIED))
            products = np.concatenate([self._pixels(part) @ weights["slopes"] for part in parts])
            return (products + weights["intercepts"]).astype(np.float32)

        return scores

    def _pixels(self, images: Images) -> Array:
        """Returns rows in [0, 1] at 64 px, scaled so that `penalty` means the same at any size."""
        rows = self.rows(images)
        return rows * np.float32(64 / 255 / rows.shape[1] ** 0.5)
