import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import nct, t, ttest_1samp, wilcoxon
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from gaitray import stats
from gaitray.stats import conventional
from gaitray.stats.variance import NO_PART, Part, Variance

SUBJECT = np.arange(300) // 5
FOLD = np.array([np.random.default_rng(seed).permutation(60) % 3 for seed in range(8)])[:, SUBJECT]


def arm(accuracy, seed=0):
    correct = np.random.default_rng(seed).random(FOLD.shape) < accuracy
    return stats.arm_from_arrays(correct, subject=SUBJECT, label=SUBJECT % 2, fold=FOLD)


def measured(estimate, error, df=30):
    variance = Variance(Part(error**2, df), NO_PART, NO_PART, 0)
    return stats.Comparison(estimate, cohort=stats.Interval(estimate, variance))


@settings(max_examples=12)  # statsmodels collects garbage on each call
@given(st.lists(st.none() | st.sampled_from([0.01, 0.02]) | st.floats(0, 1), min_size=1))
def test_holm_is_statsmodels_with_untested_members_at_one(p_values):
    expected = multipletests([1 if p is None else p for p in p_values], method="holm")[1]
    expected = [None if p is None else q for p, q in zip(p_values, expected, strict=True)]
    assert stats.holm(p_values) == pytest.approx(expected)


def test_the_worst_is_named_only_if_it_is_worse_than_every_other():
    arms = {"legs": arm(0.9, 1), "head": arm(0.5, 2), "arms": arm(0.88, 3)}
    assert stats.worst(arms)["procedure"] == (["head"], "head")
    tied = arms | {"top": arms["head"]}
    assert stats.worst(tied)["cohort"] == (["head", "top"], None)
    assert stats.worst(dict(reversed(tied.items()))) == stats.worst(tied)
    assert stats.worst(arms | {"failed": None})["cohort"] == (["head", "failed"], None)


def test_naming_and_ruling_out_have_their_own_levels():
    lower, higher = arm(0.7), arm(0.74)
    p = stats.contrast([higher, lower], (1, -1)).cohort.p_above(0)
    arms = {"lower": lower} | {f"higher{n}": higher for n in range(4)}
    for factor, candidates, named in [(1.9, 5, None), (2.1, 5, "lower"), (4.1, 1, "lower")]:
        found = stats.worst(arms, alpha=factor * p)["cohort"]
        assert (len(found.candidates), found.named) == (candidates, named)


def test_non_inferiority_is_the_one_sided_t_test():
    values = np.random.default_rng(0).normal(-0.02, 0.08, 31)
    found = stats.non_inferiority(measured(values.mean(), values.std(ddof=1) / 31**0.5))
    expected = ttest_1samp(values, -0.05, alternative="greater")
    assert found == pytest.approx((expected.pvalue, -expected.confidence_interval().low))
    assert stats.non_inferiority(measured(0.2, 0.01)).smallest_margin == 0
    assert stats.non_inferiority(stats.Comparison(0.0, reason="refused")) is None


def test_independence_needs_every_interval_within_the_margin():
    # At 90% the first reaches 4.7 points; at 95% it would pass the margin.
    narrow, wide, large = measured(0.013, 0.02), measured(0, 0.04), measured(0.2, 0.02)
    assert stats.dependence([narrow, narrow]) == "independent"
    assert stats.dependence([narrow, wide]) == "inconclusive"
    assert stats.dependence([narrow, None]) == "inconclusive"
    assert stats.dependence([narrow, large]) == "dependent"


def test_the_detectable_difference_has_the_stated_power():
    plan = stats.plan(measured(0, 0.03).cohort)
    assert nct.sf(t.ppf(0.975, 30), 30, plan.detectable / 0.03) == pytest.approx(0.8, abs=0.005)
    assert (plan.advice, plan.with_twice_the_repeats) == ("more subjects", plan.detectable)
    seedy = stats.Interval(0, Variance(Part(1e-4, 50), Part(9e-4, 3), NO_PART, 0.01))
    assert stats.plan(seedy).advice == "more repeats"


def test_the_usual_tests_agree_with_scipy_and_statsmodels():
    a, b = arm(0.72, 1), arm(0.7, 2)
    usual, differences = stats.conventional_tests(a, b), (a.by_split() - b.by_split()).ravel()
    wins, losses = int((a.correct > b.correct).sum()), int((a.correct < b.correct).sum())
    assert usual.mcnemar == pytest.approx(mcnemar([[0, wins], [losses, 0]]).pvalue)
    assert usual.wilcoxon == pytest.approx(wilcoxon(differences.round(12)).pvalue)
    # The correction inflates the variance of the plain t-test by 1 + splits x test / train.
    corrected = ttest_1samp(differences, 0).statistic / (1 + 24 / 2) ** 0.5
    assert usual.nadeau_bengio == pytest.approx(2 * t.sf(abs(corrected), 23))
    posterior = t(23, differences.mean(), differences.mean() / corrected)
    assert usual.bayesian == pytest.approx(
        np.diff(posterior.cdf([-np.inf, -0.01, 0.01, np.inf]))[::-1]
    )


def test_the_usual_tests_survive_ties_and_constant_differences():
    same = stats.conventional_tests(arm(0.7), arm(0.7))
    assert same == (1, pytest.approx((0, 1, 0)), 1, 1)
    constant = stats.conventional_tests(arm(1), arm(0))
    assert max(constant.nadeau_bengio, constant.mcnemar, constant.wilcoxon) < 1e-5
    assert conventional.false_positive_rates().keys() == set(constant._fields)


def test_a_larger_study_is_never_said_to_detect_less():
    """Two repeats: shrinking the subjects' part hands the degrees of freedom to the seeds'."""
    variance = Variance(Part(0.006, 16), Part(0.008, 1), NO_PART, 0.01)
    found = stats.plan(stats.Interval(0.1, variance))
    assert found.with_twice_the_repeats < found.with_twice_the_subjects <= found.detectable
