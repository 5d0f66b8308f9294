"""The backbones. Importing them imports neither torch, timm nor scikit-learn."""

from gaitray.classifiers.base import Classifier, Extractor
from gaitray.classifiers.cnn import Cnn
from gaitray.classifiers.compact import Compact
from gaitray.classifiers.forest import Forest
from gaitray.classifiers.fusion import DenseNetFusion
from gaitray.classifiers.gaitbase import GaitBase
from gaitray.classifiers.knn import NearestNeighbours, Parts
from gaitray.classifiers.logistic import Logistic
from gaitray.classifiers.network import NetworkClassifier
from gaitray.classifiers.sequence import SequenceClassifier
from gaitray.classifiers.timm_model import ResNet18, TimmModel

__all__ = ["BACKBONES", "Classifier", "Extractor", "NetworkClassifier", "SequenceClassifier"]

BACKBONES: dict[str, type[Classifier]] = {
    "cnn": Cnn,
    "compact": Compact,
    "resnet18": ResNet18,
    "knn": NearestNeighbours,
    "parts": Parts,
    "forest": Forest,
    "logistic": Logistic,
    "timm": TimmModel,
    "densenet-fusion": DenseNetFusion,
    "gaitbase": GaitBase,
}
