"""A quick, seeded version of `benchmarks/false_positives.py`."""

from functools import cache

import pytest
from scipy.stats import binom

from benchmarks.null_scenarios import ALPHA, SCENARIOS, rates


@cache
def measured(scenario):
    return rates(scenario, 30 if "network" in scenario else 60, seed=1)


def allowed(studies):
    return binom.isf(0.002, studies, ALPHA)


@pytest.mark.parametrize("scope", ["procedure", "cohort"])
def test_false_positives_stay_within_the_level(scope):
    found = {name: row for name in SCENARIOS if scope in (row := measured(name))}
    counts = {name: round(row[scope] * row["studies"]) for name, row in found.items()}
    assert [name for name in found if counts[name] > allowed(found[name]["studies"])] == []
    assert sum(counts.values()) <= ALPHA * sum(row["studies"] for row in found.values())


@pytest.mark.parametrize("test", ["mcnemar", "wilcoxon", "t_subjects"])
def test_the_same_check_fails_the_usual_tests(test):
    row = measured("drop varies with the training set")
    assert row[test] * row["studies"] > allowed(row["studies"])


def test_a_single_accuracy_is_within_its_interval():
    missed = {name: measured(name)["accuracy_missed"] for name in SCENARIOS}
    collapsing = ["drop varies with the training set", "one seed for a repeat's folds"]
    assert sum(missed[name] for name in collapsing) / 2 <= ALPHA
    assert sum(missed.values()) / len(missed) <= ALPHA


def test_a_real_difference_is_found():
    assert rates("mild occlusion", 20, effect=0.5)["procedure"] >= 0.8
