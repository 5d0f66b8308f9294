"""Errors of numbers, several seeds and fixed splits."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from benchmarks.other_designs import ALPHA, PLANNED, SCENARIOS, SEEDS, rates, simulate, subspaces
from gaitray import stats
from gaitray.errors import InputError

RNG = np.random.default_rng(0)
SUBJECT = np.repeat(np.arange(30), 2)
FOLD = np.stack([RNG.permutation(15) % 3 for _ in range(4)])[:, SUBJECT // 2]
CLASSES = {"subject": SUBJECT, "label": SUBJECT % 2, "fold": FOLD}
A, B = RNG.random((2, 4, 3, 60)) < 0.7


def ends(found):
    return [(one.low, one.high, one.p) for one in (found.procedure, found.cohort) if one]


def test_seeds_are_averaged_before_the_test():
    averaged = stats.compare(A.mean(1), B[:, 0], **CLASSES)
    np.testing.assert_allclose(ends(stats.compare(A, B[:, 0], **CLASSES)), ends(averaged))
    assert "numbers of seeds" in stats.compare(A, B[:, :2], **CLASSES).reason
    with pytest.raises(InputError, match="fold has shape"):
        stats.compare(A.swapaxes(0, 1), B.swapaxes(0, 1), **CLASSES)


def test_a_table_may_have_seeds_in_any_order():
    def table(correct):
        repeat, seed, sample = np.indices(correct.shape).reshape(3, -1)
        rows = {"repeat": repeat, "seed": 7 * seed + repeat, "sample": sample}
        rows |= {"subject": SUBJECT[sample], "label": SUBJECT[sample] % 2}
        rows |= {"fold": FOLD[repeat, sample], "correct": correct.ravel()}
        return pd.DataFrame(rows).sample(frac=1, random_state=0)

    found = stats.compare_tables(table(A), table(B))
    np.testing.assert_allclose(ends(found), ends(stats.compare(A, B, **CLASSES)))
    assert "missing" in stats.compare_tables(table(A)[1:], table(B)).reason


def test_on_a_fixed_split_each_seed_is_a_repeat():
    fixed = CLASSES | {"fold": None}
    found = stats.compare(A[:1], B[:1], **fixed)
    np.testing.assert_allclose(ends(found), ends(stats.compare(A[0], B[0], **fixed)))
    assert found.procedure is None and found.cohort.variance.seeds.df == 2
    rare = fixed | {"label": SUBJECT < 3}
    assert "has 3 subjects" in stats.compare(A, B, **rare).reason


def test_the_unit_of_a_number_changes_no_p_value():
    years = RNG.uniform(2, 90, 30)[SUBJECT]
    a, b = RNG.exponential([[[5]], [[6]]], (2, 4, 60))
    for other in (b, a + 1e-6):  # in the second, the least standard error decides
        found = [
            stats.compare(k * a, k * other, **CLASSES | {"label": k * years}, metric="mae")
            for k in (1, 0.01)
        ]
        assert found[0].estimate == pytest.approx((a - other).mean())
        assert found[0].procedure.p == pytest.approx(found[1].procedure.p)
    assert found[0].cohort.p > 0.9


def test_false_positives_stay_within_the_level():
    quick = [name for name in SCENARIOS if "network" not in name and "6 x 4" not in name]
    found = pd.DataFrame([rates(*SCENARIOS[name], 60, seed=1) for name in quick])
    assert found.max(axis=None) * 60 <= binom.isf(0.002, 60, ALPHA)
    assert (found.mean() <= ALPHA).all()


def test_seeds_give_power_between_noisy_learners():
    fit = partial(subspaces, effect=0.4)
    one_seed = rates(SEEDS._replace(seeds=1), fit, 25, null=False)["procedure"]
    assert rates(SEEDS, fit, 25, null=False)["procedure"] > one_seed + 0.25


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("seed-noisy learners, one seed", "more seeds"),
        ("fixed, seed-noisy learners", "more seeds"),
        ("mild occlusion", "more subjects"),
    ],
)
def test_the_plan_names_what_helps_most_in_simulation(name, advice):
    found = [simulate(np.random.default_rng(n), *PLANNED[name], False)[0] for n in range(15)]
    plans = [stats.plan(one.procedure or one.cohort) for one in found]
    assert stats.planning.Plan(*np.median(plans, axis=0)).advice == advice
