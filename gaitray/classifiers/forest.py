"""A random forest on raw pixels."""

import zipfile
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gaitray.arrays import Array, Weights
from gaitray.classifiers.base import PixelClassifier, Predictor
from gaitray.keys import key_names
from gaitray.model import Context


@key_names("Forest", "trees", "max_depth", "min_samples_leaf", "max_features")
@dataclass(frozen=True, kw_only=True)
class Forest(PixelClassifier):
    trees: int = 100
    max_depth: int | None = None
    min_samples_leaf: int = 1
    max_features: Literal["sqrt", "log2"] = "sqrt"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ranges(trees=(1, 10_000), max_depth=(1, 1000), min_samples_leaf=(1, 100_000))

    def fit(self, inputs: Array, labels: Array, context: Context) -> Weights:
        import skops.io
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            self.trees,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            max_features=self.max_features,
            class_weight="balanced" if self.balance_classes else None,
            random_state=context.seed % 2**32,
        ).fit(self.rows(inputs), labels)
        packed = skops.io.dumps(forest, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
        return {"forest": np.frombuffer(packed, np.uint8)}

    def predictor(self, weights: Weights, context: Context) -> Predictor:
        import skops.io

        forest = skops.io.loads(weights["forest"].tobytes(), trusted=["sklearn.tree._tree.Tree"])
        return lambda images: forest.predict_proba(self.rows(images)).astype(np.float32)
