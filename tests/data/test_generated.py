import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from gaitray.data.generated import generate, typical
from gaitray.data.walker import Body, silhouette
from gaitray.errors import InputError
from gaitray.images import digest, facing, resize
from gaitray.occlusion import FAMILIES, hide

COHORT = {
    ("child", "male"): 15,
    ("child", "female"): 12,
    ("adult", "male"): 28,
    ("adult", "female"): 42,
    ("senior", "male"): 15,
    ("senior", "female"): 8,
}


@pytest.fixture(scope="module")
def data():
    return {name: generate(differences=name) for name in ("all", "head", "none")}


def cohort(dataset):
    return dataset.table.groupby(["age", "gender"]).subject.nunique().to_dict()


def accuracy(dataset, task):
    """Balanced, of the nearest neighbours in pixels, on unseen subjects."""
    pixels = dataset.images.reshape(len(dataset.images), -1).astype(np.float32)
    labels, subjects = dataset.table[[task, "subject"]].to_numpy(str).T
    folds = StratifiedGroupKFold(3, shuffle=True, random_state=0)
    predicted = cross_val_predict(KNeighborsClassifier(), pixels, labels, groups=subjects, cv=folds)
    return balanced_accuracy_score(labels, predicted)


def test_the_default_is_the_papers_cohort(data):
    dataset, table = data["all"], data["all"].table
    assert (dataset.images.shape, dataset.images.dtype) == ((715, 64, 64), np.uint8)
    assert dataset.generated
    assert dataset.left_out.empty
    assert cohort(dataset) == COHORT
    assert list(table) == ["sample", "digest", "subject", "gender", "age", "age_years", "sequence"]
    assert table["sample"].tolist() == sorted(set(table["sample"]))
    assert table.digest.tolist() == [digest(image) for image in dataset.images]
    assert table.digest.is_unique


@settings(max_examples=6)
@given(st.integers(6, 40), st.integers(0, 2**32))
def test_other_cohorts_keep_the_proportions(subjects, seed):
    counts = cohort(generate(16, subjects=subjects, seed=seed))
    assert sum(counts.values()) == subjects
    assert all(abs(counts.get(key, 0) - n * subjects / 120) < 1 for key, n in COHORT.items())


def test_the_seed_decides_the_people_at_any_size():
    images = generate(subjects=6, seed=1).images
    assert np.array_equal(generate(subjects=6, seed=1).images, images)
    large = resize(generate(224, subjects=6, seed=1).images, 64)
    other = generate(subjects=6, seed=2).images
    assert cv2.absdiff(images, large).mean() < cv2.absdiff(images, other).mean() / 3


def test_images_are_normalised_and_face_left(data):
    images = data["all"].images
    assert (images[:, [0, -1]].max(axis=2) > 25).all()
    assert not images[:, :, [0, -1]].any()
    upper = images[:, :32].sum(axis=1)
    assert np.abs(upper @ np.arange(0.5, 64) / upper.sum(axis=1) - 32).max() < 1.5
    assert max(facing(image) for image in images) < -0.025


def test_a_persons_walks_are_more_alike_than_people_are(data):
    walks = data["all"].images[:600].reshape(100, 6, -1)
    within, between = walks.var(axis=1).mean(), walks.mean(axis=1).var(axis=0).mean()
    assert 0.05 < within / between < 0.5


@pytest.mark.parametrize(("task", "chance"), [("gender", 1 / 2), ("age", 1 / 3)])
def test_classes_differ_as_asked(data, task, chance):
    assert 0.68 < accuracy(data["all"], task) < 0.88
    assert accuracy(data["head"], task) > 0.85
    assert accuracy(data["none"], task) == pytest.approx(chance, abs=0.1)


@pytest.mark.parametrize("size", [64, 128])
def test_hiding_the_head_hides_every_difference(size):
    head, none = (generate(size, subjects=60, differences=d).images for d in ("head", "none"))
    assert not np.array_equal(head, none)
    for occlusion in (FAMILIES["component"]["head"], FAMILIES["block"]["topA"]):
        assert np.array_equal(hide(head, occlusion.masks(head)), hide(none, occlusion.masks(none)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"subjects": 0}, "6 to 100,000 subjects"),
        ({"subjects": 10**9}, "6 to 100,000 subjects"),
        ({"differences": "heads"}, "Did you mean 'head'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        generate(**arguments)


def test_frames_take_two_steps_a_cycle_and_average_to_the_gei():
    frames = np.stack([silhouette(Body(), step / 40, 128) for step in range(40)])
    assert set(np.unique(frames)) == {0, 255}
    assert all(cv2.connectedComponents(frame)[0] == 2 for frame in frames)
    widths = frames.any(axis=1).sum(axis=1)
    assert np.abs(np.fft.rfft(widths - widths.mean())).argmax() == 2
    assert np.array_equal(silhouette(Body(), 1.25, 128), frames[10])
    assert np.abs(frames.mean(axis=0) - typical(128)).mean() < 5


def test_looks_like_real_geis(data, real_data):
    paths = real_data.glob("casia-b-gei/*/nm-*/090.jpg")
    real = np.mean([cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths], axis=0)
    assert np.corrcoef(real.ravel(), data["all"].images.mean(axis=0).ravel())[0, 1] > 0.97


def test_more_pixels_than_the_limit_are_refused_before_any_is_drawn(monkeypatch):
    monkeypatch.delattr("gaitray.data.generated.energy_image")
    with pytest.raises(InputError, match=r"119,167 images of 512x512.*limit of 16 GB"):
        generate(512, subjects=20_000)


@pytest.mark.parametrize(("differences", "low", "high"), [("all", 0.5, 1), ("none", -0.3, 0.3)])
def test_years_fit_the_group_and_show_in_the_body_unless_nothing_differs(differences, low, high):
    data = generate(32, differences=differences)
    table = data.table.assign(years=data.table["age_years"].astype(int))
    groups = pd.cut(table["years"], [0, 14, 64, 120], labels=["child", "adult", "senior"])
    assert (groups == table["age"]).all()
    assert (table.groupby("subject")["years"].nunique() == 1).all()
    adults = table[table["age"] == "adult"]
    pixels = data.images[adults.index].reshape(len(adults), -1) / 255
    guess = cross_val_predict(
        Ridge(), pixels, adults["years"], groups=adults["subject"], cv=GroupKFold()
    )
    assert low < np.corrcoef(guess, adults["years"])[0, 1] < high
