import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, brier_score_loss

from gaitray.analysis.searches import setting_importance
from gaitray.search import PRUNE_AFTER, policy
from gaitray.search.history import History, Result
from gaitray.search.scores import Score, class_score
from gaitray.search.space import Dimension

SPACE = {
    "rate": Dimension(low=1e-4, high=1.0, log=True),
    "kind": Dimension(choices=("plain", "deep")),
    "depth": Dimension(low=1, high=5, when={"kind": ("deep",)}),
}
DEFAULTS = {"rate": 1e-5, "kind": "plain", "depth": 2}
SUBJECTS = np.arange(6)


def peaked(work):
    if work.settings["rate"] > 0.2:
        return None
    best = -abs(math.log10(work.settings["rate"]) + 2) + work.settings.get("depth", 0) / 10
    return Score.of(np.full(6, best), np.full(6, best - 1 / work.share), SUBJECTS)


def search(trials, score=peaked, seed=0, prune_after=PRUNE_AFTER, folds=1):
    results = []
    for stage, slots in policy.stages(trials, prune_after, folds):
        history = History(result for some in results[: stage.reads] for result in some)
        work = policy.decide(stage, history, SPACE, DEFAULTS, seed)[:slots]
        results.append([Result(w, score(w), w.share, w.share - w.start) for w in work])
    history = History(result for some in results for result in some)
    return [candidate.summary() for candidate in history], policy.choose(history)


def test_defaults_come_first_and_poor_or_diverging_candidates_are_recorded():
    found, chosen = search(40)
    assert (found[0]["settings"], found[0]["state"]) == (DEFAULTS, "complete")
    assert {c["state"] for c in found} == {"complete", "pruned", "failed"}
    assert {round(9 * c["budget"]) for c in found if c["state"] == "pruned"} == {1, 3}
    assert all(("depth" in c["settings"]) == (c["settings"]["kind"] == "deep") for c in found[1:])
    assert found[chosen]["score"] == max(c["score"] for c in found if c["state"] != "failed") > 0
    assert sum(c["budget"] for c in found) < 0.3 * 40


def test_proposals_start_spread_on_a_log_scale_and_close_in_on_the_best():
    found = [search(72, seed=1000 * seed)[0] for seed in range(3)]
    rates = np.log10([[c["settings"]["rate"] for c in each] for each in found])
    assert len(set(rates[:, 1])) == 3 and np.median(rates[:, 1:16]) < -1
    assert np.median(abs(rates[:, 48:] + 2)) < 0.6  # at random it is 1


@settings(max_examples=5)
@given(st.integers(1, 49), st.integers(0, 99))
def test_more_trials_keep_the_earlier_candidates(fewer, seed):
    short, long = ([c["settings"] for c in search(n, seed=seed)[0]] for n in (fewer, 50))
    assert short == long[:fewer]


@pytest.mark.parametrize(("after", "budgets"), [(0.5, {0.5, 1}), (0.2, {0.2, 0.6, 1}), (1, {1})])
def test_pruning_can_be_delayed_or_turned_off(after, budgets):
    found = search(18, prune_after=after)[0]
    assert {c["budget"] for c in found if c["state"] != "failed"} == budgets


def test_scores_that_say_nothing_prune_nothing():
    def at_chance(work):
        noise = np.random.default_rng(work.number).normal(0, 0.01, 30)
        return Score.of(0.5 + noise, noise - 0.5, np.arange(30), chance=[0.5, -0.5])

    found = search(12, at_chance)[0]
    assert {c["state"] for c in found} == {"complete"}
    assert len({c["signal"] for c in found}) == 12


@pytest.mark.parametrize(("gains", "clear"), [([3, -2, 0, 2, -2, 0], False), ([1, 2] * 3, True)])
def test_the_defaults_stay_unless_a_candidate_is_clearly_better(gains, clear):
    def score(work):
        values = 0.6 + np.array(gains) / 10 * (work.number == 3)
        return Score.of(values, values, SUBJECTS)

    assert search(5, score, folds=3)[1] == (3 if clear else 0)


def test_a_slow_starter_is_told_from_one_that_has_learned_nothing():
    truth, subject = np.arange(12) % 2, np.arange(12) // 2
    idle = np.tile([0.52, 0.48], (12, 1))
    learning = idle + np.array([[0.015, -0.015], [-0.015, 0.015]])[truth]
    scores = [class_score(given, np.arange(2), truth, subject) for given in (idle, learning)]
    assert [(s.value, s.above_chance) for s in scores] == [(0.5, False), (0.5, True)]
    assert scores[0].signal < scores[1].signal


def test_the_measures_agree_with_scikit_learn():
    rng, truth = np.random.default_rng(0), np.arange(90) % 3
    given = rng.dirichlet(np.ones(3), 90)
    score = class_score(given, np.arange(3), truth, np.arange(90))
    assert score.value == pytest.approx(balanced_accuracy_score(truth, given.argmax(1)))
    assert score.signal == pytest.approx(-brier_score_loss(truth, given))
    guess = class_score(np.full((90, 2), 0.5), np.arange(2), truth, np.arange(90))
    assert [guess.value, guess.signal] == pytest.approx(guess.chance)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [({}, "rate"), ({"score": 0.5}, "do not differ"), ({"above_chance": False}, "than chance")],
)
def test_importance_names_what_mattered_or_says_why_it_cannot(changes, expected):
    rng = np.random.default_rng(0)
    rate = rng.random(60)
    rows = pd.DataFrame(
        {"search": np.arange(60) // 20, "state": "complete", "budget": 1.0, "score": rate}
        | {"chosen": np.arange(60) % 20 == 0, "above_chance": True, "setting_rate": rate}
        | {"setting_pool": rng.choice(["max", "mean", None], 60), "setting_other": rng.random(60)}
    )
    found = setting_importance(rows.assign(**changes))
    assert expected in found if changes else found[expected] > 0.6
