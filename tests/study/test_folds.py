import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitray import InputError
from gaitray.protocols import deal
from tests.helpers import planned, write_geis, write_study


@given(st.lists(st.integers(1, 12), min_size=2, max_size=6), st.integers(2, 5), st.integers(0, 99))
def test_folds_keep_subjects_whole_and_share_out_each_stratum(sizes, folds, seed):
    stratum = np.repeat(np.arange(len(sizes)), sizes)
    people = pd.DataFrame({"a": stratum % 2, "b": stratum // 2}).astype(str)
    table = people.loc[people.index.repeat(3)].rename_axis("subject").reset_index()
    fold = deal(table["subject"], table[["a", "b"]], folds, np.random.default_rng(seed))
    assert (fold.reshape(-1, 3) == fold[::3, None]).all()
    counts = pd.crosstab(stratum, fold[::3]).reindex(columns=range(folds), fill_value=0)
    assert (counts.max(axis=1) - counts.min(axis=1) <= 1).all()
    assert len(set(fold)) == min(folds, sum(sizes))


def held_out(study):
    return [split.test.tolist() for split in planned(study)[0].cohort.splits.splits]


def test_each_repeat_is_a_new_partition_whatever_the_order_of_tasks(tmp_path):
    tests = held_out(write_study(tmp_path, tasks=["gender", "age"]))
    assert tests == held_out(write_study(tmp_path, tasks=["age", "gender"]))
    rows = sorted(row for test in tests[:3] for row in test)
    assert rows == list(range(len(rows))) == sorted(row for test in tests[3:] for row in test)
    assert sorted(tests[:3]) != sorted(tests[3:])


def test_the_users_own_folds(tmp_path):
    table = write_geis(tmp_path / "data")
    table["Part"] = pd.factorize(table["subject"])[0] % 4 + 1
    table.to_csv(tmp_path / "data/manifest.csv", index=False)
    study = write_study(tmp_path, data={"path": "data"}, validation={"folds": "Part"})
    assert held_out(study) == [table.index[table["Part"] == n].tolist() for n in (1, 2, 3, 4)]

    table.loc[0, "Part"] = 2
    table.to_csv(tmp_path / "data/manifest.csv", index=False)
    with pytest.raises(InputError, match=r"is in several folds of 'part', which would leak"):
        planned(study)


def test_the_split_by_image_is_made_on_request_beside_the_other(tmp_path):
    study = write_study(tmp_path, validation={"protocol": ["subjects", "images"], "repeats": 1})
    cohort = planned(study)[0].cohort
    subject = cohort.dataset.table["subject"].to_numpy()
    shared = {
        (split.protocol, bool(set(subject[split.train]) & set(subject[split.test])))
        for split in cohort.splits.splits
    }
    assert shared == {("subjects", False), ("images", True)}
