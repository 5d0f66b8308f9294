import numpy as np
import pandas as pd
from skimage.metrics import peak_signal_noise_ratio
from sklearn.neighbors import KNeighborsClassifier

from gaitray.occlusion import FAMILIES, hide
from tests.helpers import perform, planned, predictions, write_geis, write_study


def test_predictions_and_quality_equal_those_of_a_plain_script(tmp_path):
    study = write_study(
        tmp_path,
        tasks=["age"],
        occlusions=["leftB"],
        backbones=[{"knn": {"neighbours": 1}}],
        train_on=["clean", "matched"],
    )
    results, _ = perform(study)
    cohort, found = planned(study)[0].cohort, predictions(tmp_path / "out")
    clean, table = cohort.dataset.images, cohort.dataset.table
    hidden = hide(clean, FAMILIES["block"]["leftB"].masks(clean))
    for split in cohort.splits.splits:
        for train_on, images in (("clean", clean), ("matched", hidden)):
            model = KNeighborsClassifier(1)
            model.fit(images[split.train].reshape(-1, 1024) / 255, table["age"][split.train])
            rows = (
                found.query(
                    f"occlusion == 'leftB' and train_on == '{train_on}'"
                    " and repeat == @split.repeat and fold == @split.fold"
                )
                .set_index("sample")
                .loc[table["sample"][split.test]]
            )
            assert list(rows["predicted"]) == list(
                model.predict(hidden[split.test].reshape(-1, 1024) / 255)
            )
            assert list(rows["label"]) == list(table["age"][split.test])
            assert list(rows["subject"]) == list(table["subject"][split.test])
    assert ((found["rank"] == 1) == (found["label"] == found["predicted"])).all()
    psnr = np.mean([peak_signal_noise_ratio(a, b) for a, b in zip(clean, hidden, strict=True)])
    assert abs(results.restoration["psnr"].item() - psnr) < 1e-3


def test_a_missing_label_leaves_one_task_and_a_rare_class_keeps_its_column(tmp_path):
    table = write_geis(tmp_path / "data")
    first, last = table["subject"].iloc[[0, -1]]
    table.loc[table["subject"] == first, "gender"] = None
    table["shoes"] = table["gender"].map({"male": "boots", "female": "heels"}).fillna("boots")
    table.loc[table["subject"] == last, "shoes"] = "bare"
    table.to_csv(tmp_path / "data/manifest.csv", index=False)
    results, _ = perform(write_study(tmp_path, data={"path": "data"}, tasks=["gender", "shoes"]))
    found = predictions(tmp_path / "out")
    assert set(found.query("subject == @first")["task"]) == {"shoes"}
    assert "samples have no 'gender' label" in results.record.gaps[0]
    alone = found.query("task == 'shoes' and subject == @last")
    assert (alone["p_bare"] == 0).all()
    np.testing.assert_allclose(alone["p_boots"] + alone["p_heels"], 1, atol=1e-5)
    assert pd.isna(alone["p_male"]).all()
