import pytest

from gaitray import InputError, shipped
from gaitray.classifiers import BACKBONES
from gaitray.classifiers.fusion import DenseNetFusion
from gaitray.restorers import RESTORERS
from gaitray.spec.spaces import read_space


@pytest.mark.parametrize("name", [*BACKBONES, *(n for n, cls in RESTORERS.items() if cls.learns)])
def test_every_model_with_something_to_tune_ships_a_valid_space(name, tmp_path, monkeypatch):
    cls = (BACKBONES | RESTORERS)[name]
    monkeypatch.setattr(cls, "pretrained_file", lambda _: None)
    model = cls(model="resnet18") if name == "timm" else cls()
    assert not vars(model) or read_space(shipped.SPACES / f"{name}.yaml", model)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("learning_rte: {low: 1e-4, high: 1}", "Did you mean 'learning_rate'"),
        ("dropout: {low: 0, high: 7}", "dropout"),
        ("width: {low: 8, high: 8.5}", "integer"),
        ("dropout: {low: 0, high: 0.5, log: true}", "above 0 with `log`"),
        ("dropout: {low: 0}", "either `choices`, or `low` and `high`"),
        ("dropout: {choices: [0], when: {wdth: 8}}", "Did you mean 'width'"),
        ("dropout: {choices: [0], when: {width: 8}}\nwidth: {choices: [8]}", "put 'width' above"),
    ],
)
def test_a_space_is_checked_against_the_models_settings(tmp_path, text, expected):
    (tmp_path / "space.yaml").write_text(text)
    with pytest.raises(InputError, match=f"space.yaml, line 1.*{expected}"):
        read_space(tmp_path / "space.yaml", BACKBONES["cnn"]())


@pytest.mark.parametrize("epochs", [0, 1, 37])
def test_a_learning_rate_is_searched_whenever_there_is_fine_tuning(epochs, monkeypatch):
    monkeypatch.setattr(DenseNetFusion, "pretrained_file", lambda self: None)
    model = DenseNetFusion(epochs=epochs)
    space = read_space(shipped.SPACES / "densenet-fusion.yaml", model)
    assert space["learning_rate"].applies(vars(model)) == (epochs > 0)
