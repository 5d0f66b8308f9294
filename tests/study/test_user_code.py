"""No result outlives the code that made it, and no two pieces of code share one."""

import sys
from collections import Counter

import numpy as np
import pytest

from tests.helpers import perform, predictions, write_study

HEADER = """
from dataclasses import dataclass
import numpy as np
from gaitray.classifiers import Classifier, Extractor

def always(number):
    return lambda inputs: np.tile(np.eye(2)[number], (len(inputs), 1))

class Base(Classifier):
    def fit(self, inputs, labels, context):
        return {}
"""
IMPORTS = {
    "at the top": ("from helpers.answer import ANSWER", "ANSWER"),
    "in a function": ("def get():\n    import helpers.answer as it\n    return it.ANSWER", "get()"),
    "through another": ("from helpers import ANSWER", "ANSWER"),
    "by a computed name": ("it = __import__('importlib').import_module('helpers')", "it.ANSWER"),
}


def run(folder, *backbones):
    study = write_study(folder, include="mine.py", backbones=list(backbones))
    kinds = Counter(job.kind for job in perform(study)[1])
    found = predictions(folder / "out").groupby("backbone")["predicted"].agg(set)
    return kinds["fit"], found.to_dict()


@pytest.mark.parametrize("how", IMPORTS)
@pytest.mark.parametrize("beside", [True, False])
def test_editing_an_imported_module_retrains(tmp_path, monkeypatch, how, beside):
    home = tmp_path if beside else tmp_path / "elsewhere"
    monkeypatch.setattr(sys, "path", list(sys.path))
    path = "" if beside else f"import sys; sys.path.insert(0, {str(home)!r})\n"
    (home / "helpers").mkdir(parents=True)
    (home / "helpers/__init__.py").write_text("from .answer import ANSWER")
    (tmp_path / "mine.py").write_text(
        f"{HEADER}\n{path}{IMPORTS[how][0]}\n"
        "class Mine(Base):\n"
        f"    def predictor(self, weights, context): return always({IMPORTS[how][1]})\n"
        "BACKBONES = {'mine': Mine}"
    )
    for answer, name in enumerate(["female", "male"]):
        (home / "helpers/answer.py").write_text(f"ANSWER = {answer}")
        assert run(tmp_path, "mine") == (6, {"mine": {name}})
    assert run(tmp_path, "mine")[0] == 0


def test_a_class_of_an_imported_module_is_known_by_its_code(tmp_path):
    (tmp_path / "mine.py").write_text("from my_models import Mine\nBACKBONES = {'mine': Mine}")
    for answer, name in enumerate(["female", "male"]):
        (tmp_path / "my_models.py").write_text(
            f"{HEADER}class Mine(Base):\n    def predictor(self, *_): return always({answer})"
        )
        assert run(tmp_path, "mine") == (6, {"mine": {name}})


def test_two_classes_from_one_factory_share_nothing(tmp_path):
    (tmp_path / "mine.py").write_text(
        f"""{HEADER}
def make(number):
    class Made(Base):
        def predictor(self, weights, context):
            return always(number)
    return Made

BACKBONES = {{"first": make(0), "second": make(1)}}"""
    )
    assert run(tmp_path, "first", "second") == (12, {"first": {"female"}, "second": {"male"}})


EXTRACTING = """
@dataclass(frozen=True, kw_only=True)
class Echo(Base):
    '''Answers with its one feature.'''
    def extractors(self):
        return (self.extractor(),)
    def predictor(self, weights, context):
        return lambda inputs: np.eye(2)[inputs[:, 0, 0].astype(int)]

def make(number):
    class Constant(Extractor):
        def bytes_per_image(self):
            return 8
        def load(self, context):
            return lambda images: np.full((len(images), 1), float(number))
    return Constant
"""


def test_two_extractors_from_one_factory_share_nothing(tmp_path):
    (tmp_path / "mine.py").write_text(
        f"{HEADER}{EXTRACTING}\n"
        "class A(Echo): extractor = make(0)\nclass B(Echo): extractor = make(1)\n"
        "BACKBONES = {'a': A, 'b': B}"
    )
    assert run(tmp_path, "a", "b")[1] == {"a": {"female"}, "b": {"male"}}


def test_an_extractors_version_reaches_its_fits(tmp_path, monkeypatch):
    """As when a library that holds the extractor is upgraded, and the included file stays."""
    (tmp_path / "mine.py").write_text(
        f"{HEADER}{EXTRACTING}\nimport os\n"
        "class Versioned(make(int(os.environ['LIBRARY']))): version = int(os.environ['LIBRARY'])\n"
        "class A(Echo): extractor = Versioned\nBACKBONES = {'a': A}"
    )
    for version, name in enumerate(["female", "male"]):
        monkeypatch.setenv("LIBRARY", str(version))
        assert run(tmp_path, "a") == (6, {"a": {name}})


SEEDED = """
@dataclass(frozen=True, kw_only=True)
class Seed(Extractor):
    offset: int
    def bytes_per_image(self):
        return 8
    def load(self, context):
        return lambda images: np.full((len(images), 1), float(context.seed))

@dataclass(frozen=True, kw_only=True)
class SameSeed(Classifier):
    '''Answers "male" if the features have the seed of those that it was trained on.'''
    offset: int = 0
    def extractors(self):
        return (Seed(offset=self.offset),)
    def fit(self, inputs, labels, context):
        return {"seed": inputs[:1, 0, 0]}
    def predictor(self, weights, context):
        return lambda inputs: np.eye(2)[(inputs[:, 0, 0] == weights["seed"]).astype(int)]

BACKBONES = {"same": SameSeed}
"""


def test_a_seeded_extractor_draws_the_same_numbers_in_predict(tmp_path):
    import gaitray
    from gaitray.data.generated import generate
    from gaitray.images import write_png

    (tmp_path / "mine.py").write_text(HEADER + SEEDED)
    write_png(tmp_path / "new.png", generate(32, subjects=6, seed=9).images[0])
    study = write_study(tmp_path, include="mine.py", backbones=["same"])
    found = gaitray.predict(study, "task=gender", tmp_path / "new.png", out=tmp_path / "out")
    np.testing.assert_array_equal(found.table["predicted"], ["male"])
