"""A random forest on raw pixels."""

import zipfile
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from gaitray.arrays import Array, Weights
from gaitray.classifiers.base import PixelClassifier, Predictor, are_numbers
from gaitray.keys import key_names
from gaitray.model import Context


@key_names("Forest", "trees", "max_depth", "min_samples_leaf", "max_features")
@dataclass(frozen=True, kw_only=True)
class Forest(PixelClassifier):
    regresses: ClassVar[bool] = True

    trees: int = 100
    max_depth: int | None = None
    min_samples_leaf: int = 1
    max_features: Literal["sqrt", "log2"] = "sqrt"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ranges(trees=(1, 10_000), max_depth=(1, 1000), min_samples_leaf=(1, 100_000))

    def fit(self, inputs: Array, labels: Array, context: Context) -> Weights:
        import skops.io
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        balanced = {"class_weight": "balanced" if self.balance_classes else None}
        forest = (RandomForestRegressor if are_numbers(labels) else RandomForestClassifier)(
            self.trees,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            max_features=self.max_features,
            random_state=context.seed % 2**32,
            **({} if are_numbers(labels) else balanced),
        ).fit(self.rows(inputs), labels)
        packed = skops.io.dumps(forest, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
        return {"forest": np.frombuffer(packed, np.uint8)}

    def predictor(self, weights: Weights, context: Context) -> Predictor:
        import skops.io

        forest = skops.io.loads(weights["forest"].tobytes(), trusted=["sklearn.tree._tree.Tree"])
        if not hasattr(forest, "classes_"):
            return lambda images: forest.predict(self.rows(images))[:, None]
        return lambda images: forest.predict_proba(self.rows(images)).astype(np.float32)
