import math

import numpy as np
import optuna
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gaitray import InputError, shipped
from gaitray.classifiers import BACKBONES
from gaitray.classifiers.fusion import DenseNetFusion
from gaitray.jobs.tune import inner_score
from gaitray.model import DivergedError
from gaitray.restorers import RESTORERS
from gaitray.search.optimise import optimise
from gaitray.search.space import Dimension
from gaitray.spec.spaces import read_space
from tests.helpers import PLUGIN, perform, stored, write_study

SPACE = {
    "rate": Dimension(low=1e-4, high=1.0, log=True),
    "kind": Dimension(choices=("plain", "deep")),
    "depth": Dimension(low=1, high=5, when={"kind": ("deep",)}),
}
DEFAULTS = {"rate": 1e-5, "kind": "plain", "depth": 2}


def objective(settings, watch):
    if settings["rate"] > 0.2:
        raise DivergedError
    best = -abs(math.log10(settings["rate"]) + 2) + settings.get("depth", 0) / 10
    for step in range(1, 19):
        watch(step / 18, lambda step=step: best - 1 / step)
    return best


def search(trials, seed=0, tried=()):
    return [*tried, *optimise(SPACE, DEFAULTS, objective, trials=trials, seed=seed, tried=tried)]


def test_defaults_come_first_and_poor_or_diverging_candidates_are_recorded():
    found = search(40)
    assert (found[0].settings, found[0].state) == (DEFAULTS, "complete")
    assert {c.state for c in found} == {"complete", "pruned", "failed"}
    assert {round(9 * c.budget) for c in found if c.state == "pruned"} == {1, 3}
    assert all(("depth" in c.settings) == (c.settings["kind"] == "deep") for c in found[1:])
    assert max(c.score for c in found if c.state == "complete") > 0
    assert all(c.score == c.curve[-1] for c in found if c.state == "pruned")


def test_proposals_start_spread_on_a_log_scale_and_close_in_on_the_best():
    found = [search(30, seed) for seed in range(3)]
    rates = np.log10([[c.settings["rate"] for c in each] for each in found])
    assert len(set(rates[:, 1])) == 3 and np.median(rates[:, 1:6]) < -1
    assert np.median(abs(rates[:, 15:] + 2)) < 0.6  # at random it is 1


def test_the_sampler_learns_of_those_defaults_that_lie_in_the_space(monkeypatch):
    study = optuna.create_study()
    monkeypatch.setattr(optuna, "create_study", lambda **_: study)
    list(optimise(SPACE, DEFAULTS | {"kind": "deep"}, objective, trials=1, seed=0))
    assert study.trials[0].params == {"kind": 1, "depth": 2}


def test_a_model_that_trains_in_one_step_is_never_pruned():
    def one_step(settings, watch):
        watch(1.0, lambda: settings["rate"])
        return settings["rate"]

    assert {c.state for c in optimise(SPACE, DEFAULTS, one_step, trials=9, seed=0)} == {"complete"}


@settings(max_examples=5)
@given(st.integers(0, 15), st.integers(0, 99))
def test_a_search_resumed_anywhere_goes_on_as_if_undisturbed(cut, seed):
    whole = search(16, seed)
    assert search(16, seed, whole[:cut]) == whole


def test_raising_trials_runs_only_the_new_ones_and_the_choice_is_refitted(tmp_path):
    (tmp_path / "noise.yaml").write_text("noise: {low: 1, high: 2000, log: true}")

    def run(trials, out="out"):
        data = {"path": "generated", "generated": {"subjects": 24, "differences": "head"}}
        request = {"space": "noise.yaml", "trials": trials}
        backbones = [{"centroid": {"noise": 800, "search": request}}]
        study = write_study(
            tmp_path, include=PLUGIN, data=data, backbones=backbones, validation={"repeats": 1}
        )
        return perform(study, tmp_path / out)[0]

    run(4)
    before = stored(tmp_path / "out")
    longer = run(10)
    after = stored(tmp_path / "out")
    assert before.items() <= after.items()
    assert len(after) - len(before) == 3 * (6 + 3)  # six candidates, the search, a fit, a score
    assert longer.candidates.equals(run(10, "fresh").candidates)
    right = longer.predictions.eval("rank == 1").groupby(longer.predictions["backbone"]).mean()
    assert right["centroid"] > right["centroid-default"] + 0.05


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


def test_candidates_that_still_predict_one_class_can_be_told_apart():
    classes = truth = np.arange(2)
    idle, learning = np.array([[0.6, 0.4], [0.6, 0.4]]), np.array([[0.7, 0.3], [0.55, 0.45]])
    scores = [
        inner_score(values, classes, truth, np.arange(len(truth))) for values in (idle, learning)
    ]
    assert scores[0] < scores[1] and scores == pytest.approx([0.5, 0.5], abs=1e-6)


@pytest.mark.parametrize("epochs", [0, 1, 37])
def test_a_learning_rate_is_searched_whenever_there_is_fine_tuning(epochs, monkeypatch):
    monkeypatch.setattr(DenseNetFusion, "pretrained_file", lambda self: None)
    model = DenseNetFusion(epochs=epochs)
    space = read_space(shipped.SPACES / "densenet-fusion.yaml", model)
    assert space["learning_rate"].applies(vars(model)) == (epochs > 0)
