import pandas as pd
from sklearn.neighbors import KNeighborsClassifier

from gaitray import data
from gaitray.images import write_png
from gaitray.occlusion import FAMILIES, hide
from gaitray.study.deployment import Deployment
from gaitray.study.record import Cell
from tests.helpers import gaitray, planned, write_geis, write_study


def old_and_new(folder, **changes):
    table = write_geis(folder / "data", subjects=48)
    new = pd.factorize(table["subject"])[0] % 3 == 0
    table[~new].to_csv(folder / "data/old.csv", index=False)
    pd.concat([table[new], table[~new][:2]]).to_csv(folder / "data/new.csv", index=False)
    return write_study(
        folder,
        data={"path": "data/old.csv", "size": 32},
        backbones=[{"knn": {"neighbours": 1}}],
        **changes,
    )


def test_a_cell_is_fitted_on_everyone_and_scores_only_strangers(tmp_path):
    study = old_and_new(tmp_path)
    output = gaitray("predict", study, "task=gender", "data/new.csv", "found.csv", cwd=tmp_path)
    old, new = (data.load(tmp_path / "data" / name, size=32) for name in ("old.csv", "new.csv"))
    model = KNeighborsClassifier(1).fit(old.images.reshape(-1, 1024) / 255, old.table["gender"])
    found = pd.read_csv(tmp_path / "found.csv")
    assert list(found["predicted"]) == list(model.predict(new.images.reshape(-1, 1024) / 255))
    accuracy = found.query("scored").eval("label == predicted").mean()
    assert "2 are not scored" in output and f"\naccuracy: {accuracy:.1%}" in output


def test_images_that_come_occluded_are_restored_and_not_occluded_again(tmp_path):
    study = old_and_new(tmp_path, occlusions=["leftB"], restoration={"methods": ["mean"]})
    (plan, progress), clean = planned(study), data.load(tmp_path / "data/new.csv", size=32)
    hidden = hide(clean.images, FAMILIES["block"]["leftB"].masks(clean.images))
    for name, image in zip(clean.table["sample"], hidden, strict=True):
        write_png(tmp_path / "data" / name, image)
    given = data.load(tmp_path / "data/new.csv", size=32)

    def seen_by_classifier(dataset, occlude):
        cell = Cell("gender", "knn", "clean", "leftB", "specific", "mean")
        deployed = Deployment(plan, cell, dataset, occlude).plan
        shop = deployed.workshop(progress.store)
        for job in deployed.jobs.values():
            shop.perform(job)
        return job.view.images(shop).astype(float)

    restored = seen_by_classifier(given, occlude=False)
    assert (restored[hidden > 0] == hidden[hidden > 0]).all()
    simulated = seen_by_classifier(clean, occlude=True)
    assert abs(restored - simulated).mean() < 0.2 * abs(hidden - simulated).mean()
