import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats
from sklearn.metrics import balanced_accuracy_score
from statsmodels.stats.proportion import proportion_confint

from gaitray import stats
from gaitray.errors import InputError


def study(seed=0, sizes=(9, 14, 7), folds=3, repeats=4, varying=False):
    """Two arms and their design; subjects have different numbers of samples unless `varying`."""
    rng = np.random.default_rng(seed)
    classes = np.repeat(np.arange(len(sizes)), sizes)
    subject = np.repeat(np.arange(len(classes)), 5 if varying else rng.integers(2, 6, len(classes)))
    label = np.tile([0, 0, 0, 1, 2], len(classes)) if varying else classes[subject]
    dealt = [np.argsort(np.argsort(classes + rng.random(len(classes)))) for _ in range(repeats)]
    fold = (np.array(dealt) % folds)[:, subject]
    skill = rng.random((2, 1, len(classes)))[..., subject]
    a, b = rng.random((2, *fold.shape)) < skill ** np.array([0.4, 1])[:, None, None]
    return a, b, {"subject": subject, "label": label, "fold": fold}


def table(correct, subject, label, fold):
    repeats, samples = np.indices(correct.shape).reshape(2, -1)
    names = np.array(["adult", "child", "senior"])
    return pd.DataFrame(
        {
            "repeat": repeats,
            "fold": fold.ravel(),
            "sample": [f"image{number}" for number in samples],
            "subject": [f"person{number}" for number in subject[samples]],
            "label": names[label[samples]],
            "predicted": names[(label[samples] + ~correct.ravel()) % 3],
        }
    )


def numbers(result):
    scopes = (result.procedure, result.cohort)
    return [result.estimate, *(value for s in scopes for value in (s.p, s.low, s.high))]


def by_the_formulas(d, stratum, share, fold):
    """The documented test, a line for each formula. `d` and `fold` are [repeat, subject]."""
    repeats, folds, n = len(d), fold.max() + 1, np.bincount(stratum)
    w, mean = (share / n)[stratum], d.mean(axis=0)
    parts = share**2 * pd.Series(mean).groupby(stratum).var() / n
    subjects = parts.sum(), parts.sum() ** 2 / (parts**2 / (n - 1)).sum()
    seeds = np.var(d @ w, ddof=1) / repeats, repeats - 1
    r, i = np.indices(d.shape).reshape(2, -1)
    e = pd.DataFrame(
        {"r": r, "k": fold.ravel(), "c": stratum[i], "w": w[i], "e": (d - mean).ravel()}
    )
    models = e.groupby(["r", "k"]).apply(lambda rows: np.average(rows.e, weights=rows.w))
    between = repeats / (repeats - 1) * models.groupby("r").var().mean()
    squares = ((e.e - e.groupby(["r", "k", "c"]).e.transform("mean")) ** 2).groupby(e.c).sum()
    within = folds * (share**2 / n * squares / ((repeats - 1) * (n - folds))).sum()
    training = (folds - 1) ** 2 / folds * max(between - within / 2, 0)
    found = [mean @ w]
    for terms in (
        [subjects, seeds, (training, (repeats - 1) * (folds - 1) / 2)],
        [(subjects[0] + min(subjects[0], between / 2), subjects[1]), seeds],
    ):
        variance = sum(v for v, _ in terms)
        df = max(variance**2 / sum(v**2 / df for v, df in terms), 1)
        t = scipy_stats.t(df, found[0], max(variance**0.5, w.max()))
        found += [2 * min(t.cdf(0), t.sf(0)), *t.interval(0.95)]
    return found


@pytest.mark.parametrize("metric", ["balanced_accuracy", "accuracy"])
@pytest.mark.parametrize(("folds", "repeats"), [(3, 2), (3, 8), (5, 5)])
def test_follows_the_documented_formulas(metric, folds, repeats):
    a, b, design = study(folds=folds, repeats=repeats)
    first = np.unique(design["subject"], return_index=True)[1]
    d = pd.DataFrame(a.T * 1.0 - b.T).groupby(design["subject"]).mean().to_numpy().T
    share = np.array([9, 14, 7]) / 30 if metric == "accuracy" else np.full(3, 1 / 3)
    expected = by_the_formulas(d, design["label"][first], share, design["fold"][:, first])
    assert numbers(stats.compare(a, b, **design, metric=metric)) == pytest.approx(expected)


def test_a_label_that_varies_within_a_subject_makes_one_stratum():
    a, b, design = study(varying=True)
    d = (a * 1.0 - b).reshape(4, 30, 5) @ [1 / 9, 1 / 9, 1 / 9, 1 / 3, 1 / 3]
    expected = by_the_formulas(d, np.zeros(30, int), np.ones(1), design["fold"][:, ::5])
    assert numbers(stats.compare(a, b, **design)) == pytest.approx(expected)


def test_balanced_accuracy_is_scikit_learns_when_subjects_are_of_one_size():
    a, _, design = study(varying=True)
    rows = table(a, **design)
    arm = stats.arm_from_table(rows)
    assert arm.accuracy == pytest.approx(balanced_accuracy_score(rows.label, rows.predicted))
    split = rows.query("repeat == 2 and fold == 1")
    assert arm.by_split()[2, 1] == pytest.approx(
        balanced_accuracy_score(split.label, split.predicted)
    )


def test_identification_with_one_seed_is_a_padded_t_test_over_subjects():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 1, 80)) < np.array([0.8, 0.5])[:, None, None]
    result = stats.compare_identification(a, b, subject=np.arange(80) // 2)
    d = a.reshape(40, 2).mean(1) - b.reshape(40, 2).mean(1)
    expected = scipy_stats.t(39, d.mean(), (scipy_stats.sem(d) ** 2 + 0.5 / 40**2) ** 0.5)
    assert result.procedure is None
    assert result.cohort.p == pytest.approx(2 * expected.cdf(0))
    assert (result.cohort.low, result.cohort.high) == pytest.approx(expected.interval(0.95))
    assert result.verdict == "holds for models trained on this cohort"


def test_four_subjects_of_twenty_that_agree_are_not_enough():
    # The plain t-test gives p = 0.04; four tosses of a coin agree one time in eight.
    result = stats.compare_identification([[1] * 20], [[0] * 4 + [1] * 16], subject=range(20))
    assert result.verdict == "not shown"


def test_identification_counts_seeds_and_needs_six_subjects():
    a, b = np.array([[1] * 6, [0] * 6, [1] * 6]), np.zeros((3, 6))
    seeded = stats.compare_identification(a, b, subject=range(6))
    assert seeded.cohort.variance.seeds == pytest.approx((1 / 9, 2))
    few = stats.compare_identification(a[:, :5], b[:, :5], subject=range(5))
    assert (few.cohort, few.reason) == (None, "5 subjects; a test needs 6")


@given(st.integers(0, 10**6), st.booleans())
def test_order_and_names_never_matter_and_sides_swap(seed, varying):
    a, b, design = study(seed, varying=varying)
    expected = stats.compare(a, b, **design)
    design["fold"] = 10 * np.arange(4)[:, None] - design["fold"]
    first, second = (table(x, **design).sample(frac=1, random_state=x.sum()) for x in (a, b))
    second = second[second.columns[::-1]].astype("category")
    assert numbers(stats.compare_tables(first, second)) == pytest.approx(numbers(expected))
    swapped = stats.compare_tables(second, first).procedure
    assert (swapped.p, -swapped.high) == pytest.approx(
        (expected.procedure.p, expected.procedure.low)
    )


def test_zero_variance_is_never_surer_than_one_subject():
    a, _, design = study()
    same = stats.compare(a, a, **design)
    assert (same.estimate, same.procedure.p, same.cohort.p, same.verdict) == (0, 1, 1, "not shown")
    assert same.cohort.high == pytest.approx(scipy_stats.t.ppf(0.975, 27) / 21)
    always = stats.compare(np.ones_like(a), np.zeros_like(a), **design)
    assert 0 < always.procedure.p < 1e-9
    assert always.verdict == "holds for new cohorts"


@pytest.mark.parametrize("right", [0, 1, 2, 3])
def test_a_model_that_never_varies_gets_wilsons_interval_over_subjects(right):
    """It is right about whole classes, as one that names the same class for everybody is."""
    a, _, design = study(sizes=(10, 10, 10))
    arm = stats.arm_from_arrays(np.broadcast_to(design["label"] < right, a.shape), **design)
    normal_level = 2 * scipy_stats.norm.cdf(scipy_stats.t.ppf(0.975, 27)) - 1
    expected = scipy_stats.binomtest(10 * right, 30).proportion_ci(normal_level, "wilson")
    assert arm.interval() == pytest.approx(expected)


def test_an_accuracy_that_varies_with_the_seed_counts_as_fewer_subjects():
    arm = stats.arm_from_arrays([[1] * 8, [0] * 8] * 2, subject=range(8), label=[0] * 8, fold=None)
    subjects, seeds = 0.25 / 8, 1 / 12
    df = (subjects + seeds) ** 2 / (subjects**2 / 7 + seeds**2 / 3)
    expected = proportion_confint(
        0.5 * (size := 0.25 / (subjects + seeds)),
        size,
        2 * scipy_stats.norm.sf(scipy_stats.t.ppf(0.975, df)),
        "wilson",
    )
    assert arm.interval() == pytest.approx(expected)


def reused(a, design):
    design["fold"][1] = (design["fold"][0] + 1) % 3


def leaking(a, design):
    design["fold"][2, 0] = (design["fold"][2, 0] + 1) % 3


def emptied(a, design):
    design["fold"][0, (design["label"] == 2) & (design["fold"][0] == 1)] = 0


def holed(a, design):
    a[1, 3] = np.nan


@pytest.mark.parametrize(
    ("settings", "spoil", "reason"),
    [
        ({"repeats": 1}, None, "one repeat"),
        ({"folds": 2}, None, "fewer than 3 folds"),
        ({"sizes": (16, 4)}, None, "class '1' has 4 subjects; a test needs 6"),
        ({"folds": 7}, None, "class '2' has 7 subjects; a test needs 8"),
        ({}, reused, "reuse one partition"),
        ({}, leaking, "subject 0 is in two folds"),
        ({}, emptied, "class '2' is missing from a fold"),
        ({}, holed, "predictions are missing"),
    ],
)
def test_a_refusal_keeps_the_estimate_and_names_its_reason(settings, spoil, reason):
    a, b, design = study(**settings)
    a = a.astype(float)
    if spoil:
        spoil(a, design)
    result = stats.compare(a, b, **design)
    assert (result.procedure, result.cohort, result.verdict) == (None, None, "not tested")
    assert reason in result.reason
    assert 0 < result.estimate < 1


def test_tables_that_do_not_pair_are_refused():
    a, b, design = study()
    first, second = table(a, **design), table(b, **design)
    refolded = table(b, **design | {"fold": design["fold"][::-1]})
    for other in (refolded, second.query("sample != 'image3'"), second.query("repeat < 3")):
        assert "differ in their folds, samples" in stats.compare_tables(first, other).reason
    assert "missing" in stats.compare_tables(first, second.iloc[1:]).reason
    assert (
        "missing"
        in stats.compare_tables(first, second.assign(predicted=second.predicted[1:])).reason
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.drop(columns="subject"), "no column 'subject'"),
        (lambda rows: rows.assign(fold=rows.fold[1:]), "empty 'fold'"),
        (lambda rows: pd.concat([rows, rows]), "appears twice"),
        (lambda rows: rows.iloc[:0], "no prediction"),
        (lambda rows: rows.assign(subject=rows.repeat), "more than one subject"),
        (lambda rows: rows.assign(predicted=1), "is text"),
        (lambda rows: rows.assign(correct=100), "from 0 to 1"),
        (lambda rows: rows.assign(correct="yes"), "true or false"),
    ],
)
def test_a_bad_table_gets_one_message(spoil, message):
    a, _, design = study()
    with pytest.raises(InputError, match=message):
        stats.arm_from_table(spoil(table(a, **design)))


@pytest.mark.parametrize("kind", [bool, "boolean", object, float])
def test_a_column_of_correctness_may_replace_the_predictions(kind):
    a, _, design = study()
    rows = table(a, **design)
    given = rows.drop(columns="predicted").assign(correct=pd.Series(a.ravel()).astype(kind))
    assert stats.arm_from_table(given).interval() == stats.arm_from_table(rows).interval()


def test_bad_arrays_get_one_message():
    a, b, design = study()
    with pytest.raises(InputError, match="fold has shape"):
        stats.compare(a, b[:2], **design)
    with pytest.raises(InputError, match="from 0 to 1"):
        stats.compare(100 * a, b, **design)
    with pytest.raises(InputError, match="Did you mean 'accuracy'"):
        stats.compare(a, b, **design, metric="acuracy")


def test_it_loads_no_heavy_library():
    code = "import sys, gaitray.stats; print({'torch', 'ray', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
