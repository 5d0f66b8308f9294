import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gaitray import InputError
from gaitray.gei import prepare
from gaitray.jobs.restore import Restore
from gaitray.report import write_report
from gaitray.tasks.identity import Identity
from tests.helpers import perform, planned, predictions, write_geis, write_study

WALKS = [("nm-01", "000"), ("nm-05", "000"), ("nm-01", "090"), ("nm-05", "090"), ("bg-02", "090")]
PROTOCOL = "galleries: [{name: nm, walks: [nm-01], probes: {nm: [nm-05], bg: [bg-02]}}]\n"
EXTRACTOR = """
from dataclasses import dataclass
from gaitray.classifiers import BACKBONES as BUILT_IN, Extractor

@dataclass(frozen=True, kw_only=True)
class Half(Extractor):
    top: int
    def bytes_per_image(self): return 256
    def load(self, context): return lambda images: images[:, self.top : self.top + 16, 8:24]

@dataclass(frozen=True, kw_only=True)
class Halves(BUILT_IN["knn"]):
    tops: tuple[int, ...] = (0, 16)
    def extractors(self): return tuple(Half(top=top) for top in self.tops)
    def fit(self, inputs, *rest): return super().fit(inputs.max(1), *rest)
    def predictor(self, *rest):
        predict = super().predictor(*rest)
        return lambda inputs: predict(inputs.max(1))

BACKBONES = {"halves": Halves}
"""


@pytest.fixture
def table(tmp_path):
    table = write_geis(tmp_path / "data", subjects=12).groupby("subject").head(5)
    table[["sequence", "view"]] = WALKS * 12
    table.to_csv(tmp_path / "data/manifest.csv", index=False)
    return table


def identity_study(folder, protocol=PROTOCOL, **changes):
    (folder / "mine.yaml").write_text(protocol)
    settings = {"data": {"path": "data", "size": 32}, "tasks": ["identity"]}
    settings |= {"backbones": [{"knn": {"neighbours": 1}}], "validation": {"protocol": "mine.yaml"}}
    return write_study(folder, **settings | changes)


def test_what_the_data_lacks_is_reported_and_never_scored(tmp_path, table):
    first = table["subject"][0]
    table.drop(index=0).to_csv(tmp_path / "data/manifest.csv", index=False)
    results, _ = perform(identity_study(tmp_path))
    write_report(results)
    found = results.identification.set_index(["probe", "view"])
    assert found["subjects"].to_dict() == {("nm", "000"): 11, ("nm", "090"): 12, ("bg", "090"): 12}
    assert (found["rank5"] >= found["rank1"]).all() and (found["rank1"] > 0.5).all()
    assert "There is no bg probe at view 000." in results.record.gaps
    assert any(f"view 000, and not scored there: subject {first}" in g for g in results.record.gaps)


def test_across_views_matches_unseen_people_and_skips_the_same_view(tmp_path, table):
    study = identity_study(tmp_path, PROTOCOL + "train_subjects: 5\nacross_views: true")
    perform(study)
    dataset, found = planned(study)[0].cohort.dataset, predictions(tmp_path / "out")
    rows, pixels = dataset.table, dataset.images.reshape(len(dataset.images), -1).astype(float)
    unseen = sorted(set(rows["subject"]))[5:]
    assert sorted(set(found["subject"])) == unseen and len(found) == 7 * 3
    for probe in found.itertuples():
        own = rows.index[rows["sample"] == probe.sample][0]
        view = rows["view"][own]
        gallery = rows[rows["subject"].isin(unseen)].query("sequence == 'nm-01'")
        gallery = gallery[gallery["view"] != view]
        order = gallery["subject"].iloc[
            np.square(pixels[gallery.index] - pixels[own]).sum(1).argsort()
        ]
        assert (probe.predicted, probe.rank) == (
            order.iloc[0],
            1 + list(order).index(probe.subject),
        )


def test_no_restorer_trains_on_a_probe(tmp_path, table):
    restoration = {"modes": ["specific"], "methods": ["mean"]}
    study = identity_study(
        tmp_path, occlusions=["topB"], restoration=restoration, train_on=["matched"]
    )
    plan, _ = planned(study)
    walk = plan.cohort.dataset.table["sequence"].to_numpy()
    restores = [job for job in plan.jobs.values() if isinstance(job, Restore)]
    assert {name for job in restores for name in walk[job.train.index]} == {"nm-01"}


def test_a_walk_cannot_be_both_gallery_and_probe(tmp_path, table):
    with pytest.raises(InputError, match="nm-01 is both enrolled and probed"):
        planned(identity_study(tmp_path, PROTOCOL.replace("[nm-05]", "[nm-01]")))


def test_frames_are_scored_singly_and_by_walk(tmp_path, table):
    frames = table.assign(sequence=["nm-01", "nm-01", "nm-05", "nm-05", "nm-05"] * 12, view="090")
    frames.assign(frame=[1, 2, 1, 2, 3] * 12).to_csv(tmp_path / "data/manifest.csv", index=False)
    perform(identity_study(tmp_path))
    found = predictions(tmp_path / "out")
    singly, pooled = (found[found["protocol"] == name] for name in ("mine", "mine-by-walk"))
    assert (len(singly), len(pooled)) == (36, 12)
    means = singly.filter(like="p_").groupby(singly["subject"]).mean()
    np.testing.assert_allclose(pooled.filter(like="p_"), means, atol=1e-6)


def test_frozen_features_are_extracted_once_and_the_budget_changes_no_result(tmp_path, table):
    (tmp_path / "halves.py").write_text(EXTRACTOR)
    shared = {"include": "halves.py", "backbones": [{"halves": {"tops": [[0], [16], [0, 16]]}}]}
    study = identity_study(tmp_path, **shared, validation={"protocol": "mine.yaml", "repeats": 2})

    def extracted(jobs):
        return sum(len(job.inputs.rows.index) for job in jobs if job.kind == "extract")

    assert extracted(perform(study)[1]) == 2 * len(table)
    other_task = shared | {"tasks": ["gender"], "data": {"path": "data", "size": 32}}
    assert (
        extracted(
            perform(
                write_study(tmp_path, "gender.yaml", **other_task),
                tmp_path / "other",
                store=tmp_path / "out/store",
            )[1]
        )
        == 0
    )
    frugal = extracted(perform(study, tmp_path / "frugal", feature_gb=256 * 70 / 1e9)[1])
    assert 0 < frugal <= 70
    pd.testing.assert_frame_equal(predictions(tmp_path / "frugal"), predictions(tmp_path / "out"))


def test_a_probe_that_is_a_copy_of_an_enrolled_image_is_not_scored(tmp_path, table):
    (tmp_path / "data/001.png").write_bytes((tmp_path / "data/000.png").read_bytes())
    results, _ = perform(identity_study(tmp_path))
    assert len(results.predictions.query("subset == 'nm/000'")) == 11
    assert any("1 probes are copies" in gap for gap in results.record.gaps)


def test_a_walk_that_is_misspelt_or_absent_is_not_dropped_in_silence(tmp_path, table):
    with pytest.raises(InputError, match="'NM5': the data spells it 'nm-05'"):
        planned(identity_study(tmp_path, PROTOCOL.replace("nm-05", "NM5")))
    plan, _ = planned(identity_study(tmp_path, PROTOCOL.replace("[nm-01]", "[nm-01, nm-02]")))
    assert "mine names the walk nm-02, which the data lacks." in plan.cohort.splits.gaps


def test_real_frames_from_prepare_keep_each_walk_on_one_side(tmp_path, real_data):
    prepare(real_data / "casia-a-silhouettes", tmp_path / "made", keep_frames=True, workers=1)
    data = {"path": "made/frames.csv", "where": {"view": "090"}, "size": 32}
    study = identity_study(tmp_path, data=data, validation={"protocol": "casia-a"})
    results, _ = perform(study)
    cohort = planned(study)[0].cohort
    [split], walk = cohort.splits.splits, cohort.dataset.table[["subject", "sequence"]].sum(axis=1)
    assert not set(walk[split.train]) & set(walk[split.test])
    by_walk = results.predictions.query("protocol == 'casia-a-by-walk'")
    assert len(by_walk) == 20 and (by_walk["rank"] == 1).mean() >= 0.9


def test_a_probe_is_matched_to_the_nearest_of_a_persons_enrolled_walks(tmp_path, table):
    table.assign(sequence=list("abcde") * 12, view="090").to_csv(
        tmp_path / "data/manifest.csv", index=False
    )
    protocol = "train_subjects: 2\ngalleries: [{name: g, walks: [a, b, c], probes: {p: [d, e]}}]"
    study = identity_study(tmp_path, protocol)
    perform(study)
    cohort, found = planned(study)[0].cohort, predictions(tmp_path / "out")
    [split], pixels = cohort.splits.splits, cohort.dataset.images.astype(float)
    distances = np.sqrt(np.square(pixels[split.test, None] - pixels[split.gallery]).sum((2, 3)))
    closeness = 1 / distances.reshape(20, 10, 3).min(2)
    wanted = closeness / closeness.sum(1, keepdims=True)
    np.testing.assert_allclose(found.filter(regex="^p_").iloc[:, 2:], wanted, rtol=1e-3)


def test_when_every_probe_is_right_the_share_is_exactly_one():
    for subjects in range(6, 40):
        people = np.repeat([f"p{number}" for number in range(subjects)], 2)
        named = dict.fromkeys(("subject", "label", "predicted"), people)
        rows = pa.table(named | {"sample": np.arange(len(people)).astype(str)})
        for name, value in ("repeat", 0), ("fold", 0), ("rank", 1):
            rows = rows.append_column(name, pa.array(np.full(len(people), value)))
        assert Identity("identity").score(rows, "accuracy", True, False).rank(1) == 1
