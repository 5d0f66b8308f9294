"""The tests that reviewers ask for. Each overstates the evidence here, so none is a verdict."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr

from gaitray.arrays import Array
from gaitray.stats.arm import Arm, contrast

FALSE_POSITIVES = Path(__file__).with_name("false_positives.csv")  # written by the benchmark
ROPE = 0.01  # differences smaller than this count as none, for the Bayesian form
_LEAST_ERROR = 1e-9  # stands in for zero, so that constant differences give no NaN


class Posterior(NamedTuple):
    a_better: float
    equivalent: float
    b_better: float


class Conventional(NamedTuple):
    """Two-sided p-values, and the Bayesian form's probabilities."""

    nadeau_bengio: float
    bayesian: Posterior
    mcnemar: float
    wilcoxon: float


def conventional_tests(a: Arm, b: Arm) -> Conventional | None:
    """Runs the usual tests of `a` minus `b`. Returns None unless they cross-validate classes."""
    if a.metric == "mae" or contrast([a, b], (1, -1)).procedure is None:
        return None
    differences = np.round(a.by_split() - b.by_split(), 12)  # keeps ties tied
    return Conventional(
        nadeau_bengio(differences),
        bayesian(differences),
        mcnemar(a.correct, b.correct),
        wilcoxon(differences),
    )


def false_positive_rates() -> dict[str, float]:
    """For each of these tests, its worst rate over the simulated null scenarios, at level 5%."""
    return pd.read_csv(FALSE_POSITIVES)[list(Conventional._fields)].max().to_dict()


def nadeau_bengio(differences: Array) -> float:
    """The corrected resampled t-test on `[repeat, fold]` differences."""
    below = _probability_below(differences, 0.0)
    return 2 * min(below, 1 - below)


def bayesian(differences: Array, rope: float = ROPE) -> Posterior:
    """Corani and Benavoli's correlated t-test, with a region of practical equivalence."""
    low, high = (_probability_below(differences, bound) for bound in (-rope, rope))
    return Posterior(1 - high, high - low, low)


def mcnemar(a: Array, b: Array) -> float:
    """The exact test, on the predictions of all repeats pooled."""
    from scipy import stats

    wins, losses = int(np.sum(a > b)), int(np.sum(a < b))
    return float(stats.binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0


def wilcoxon(differences: Array) -> float:
    """The signed-rank test over splits."""
    from scipy import stats

    return float(stats.wilcoxon(differences.ravel()).pvalue) if differences.any() else 1.0


def _probability_below(differences: Array, bound: float) -> float:
    count, folds = differences.size, differences.shape[1]
    error = (differences.var(ddof=1) * (1 / count + 1 / (folds - 1))) ** 0.5
    return float(stdtr(count - 1, (bound - differences.mean()) / max(error, _LEAST_ERROR)))
