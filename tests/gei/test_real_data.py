import shutil
from collections import Counter

import cv2
import numpy as np
import pytest

from gaitray.gei import prepare
from gaitray.images import facing
from tests.gei.scenes import image, rows
from tests.helpers import balanced_accuracy, gaitray, predictions, write_study


def is_sharp(gei):
    return (gei[:32] > 200).sum() > 0.3 * (gei[:32] > 25).sum()  # the upper body holds still


def test_casia_a(real_data, out):
    prepare(real_data / "casia-a-silhouettes", out)
    assert Counter(row["view"] for row in rows(out)) == {"090": 40, "045": 2, "000": 2}
    assert all(20 <= int(row["cycle_frames"]) <= 34 for row in rows(out))
    side = [row for row in rows(out) if row["view"] == "090"]
    geis = np.array([image(out, row) for row in side])
    for gei in geis:
        assert is_sharp(gei) and facing(gei) < 0
    distances = ((geis[:, None].astype(float) - geis) ** 2).sum(axis=(2, 3))
    np.fill_diagonal(distances, np.inf)
    subjects = np.array([row["subject"] for row in side])
    assert (subjects[distances.argmin(axis=1)] == subjects).mean() >= 0.9


def test_kth(real_data, out):
    prepare(real_data / "kth-walking", out, workers=1)
    found = {}
    for row in rows(out):
        video = f"{row['subject']}_{row['sequence'].split('-')[0][-2:]}"
        found[video] = found.get(video, "") + row["direction"][0]
        assert 20 <= int(row["cycle_frames"]) <= 34
        assert is_sharp(image(out, row))
        assert facing(image(out, row)) < 0 or "d2" in video  # `facing` cannot judge a diagonal
    assert found == {  # model-labelled, from a row of pixels drawn against time
        "person01_d1": "lrlr",
        "person01_d2": "lrlr",
        "person01_d3": "lrlrlr",
        "person02_d1": "lrlr",
        "person03_d1": "lrlr",
        "person03_d4": "rlrl",
    }


@pytest.mark.parametrize("mirrored", [False, True])
def test_casia_b_aligned(real_data, source, out, mirrored):
    shutil.unpack_archive(real_data / "casia-b-aligned.tar.gz", source, filter="data")
    for file in source.rglob("*.png") if mirrored else ():
        cv2.imwrite(file, cv2.imread(file)[:, ::-1])
    prepare(source, out)
    assert len(rows(out)) == 33 and all(22 <= int(row["cycle_frames"]) <= 24 for row in rows(out))
    turned = Counter(row["view"] for row in rows(out) if row["direction"] == "right")
    clear = ["018", "036", "054", "072", "090", "108"]  # from behind, shape does not tell
    assert turned == dict.fromkeys(clear * mirrored, 3)


def test_casia_c_needs_no_editing_for_a_study_of_condition(real_data, source, out, tmp_path):
    shutil.unpack_archive(real_data / "casia-c-silhouettes.tar.gz", source, filter="data")
    assert "GEIs: 274" in gaitray("prepare", source, out)
    assert {row["condition"] for row in rows(out)} == {"fn", "fs", "fq", "fb"}
    study = write_study(tmp_path / "study", data={"path": str(out)}, tasks=["condition"])
    gaitray("run", study, "--out", tmp_path / "results")
    table = predictions(tmp_path / "results")
    assert table["subject"].nunique() == 30
    assert (table.groupby(["repeat", "subject"])["fold"].nunique() == 1).all()
    assert balanced_accuracy(table) > 0.35  # chance is 0.25
