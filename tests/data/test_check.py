import cv2
import numpy as np
import pandas as pd
import pytest

from gaitray.data import Dataset, load
from gaitray.data.check import check, contact_sheet, summary, warnings, write_items


@pytest.fixture
def faulty(folder, write, geis):
    root = folder(*(f"s{index // 6}/{index % 6}.png" for index in range(48)))
    write("gei/s0/copy.png", geis[0])
    write("gei/s1/0.png", geis[6, :, ::-1])
    write("gei/s2/0.png", np.maximum(geis[12], np.roll(geis[13], 20, axis=1)))
    write("gei/s3/=broken.png", b"junk")
    rows = "s0,F\ns1,F\ns2,M\ns3,M\ns4,M\ns5,M\ns6,\n=1+1,M"
    return load(root, labels=write("labels.csv", f"id,sex\n{rows}"))


def test_every_fault_is_counted_and_listed(faulty, tmp_path):
    findings = check(faulty, ["gender", "identity"])
    assert summary(findings).splitlines() == [
        "49 GEIs of 8 subjects (6 to 7 each)",
        "  gender: female 13/2, male 24/4 (GEIs/subjects)",
        "Left out: 1 (s3/=broken.png is cut short or is not an image; copy it again)",
        "Subjects that the label table lacks: 1 (s7)",
        "Missing labels (left out of that task): 6 (6 without gender)",
        "Subjects of the label table without images: 1 (=1+1)",
        "Copies of another image of the same subject (kept): 1 (s0/copy)",
        "Outlying GEIs (kept): 1 (s2/0)",
        "Turned to face left: 1 (s1/0)",
    ]
    write_items(findings, tmp_path / "items.csv")
    items = pd.read_csv(tmp_path / "items.csv")
    assert len(items) == 12 and "'=1+1" in items["item"].tolist()


def test_every_kind_of_warning_is_a_sentence_with_its_count(faulty, folder):
    assert warnings(check(faulty, ["gender"])) == [
        "Files, folders or table rows left out as unusable: 1.",
        "Subjects with no row in the label table, and so left out of its tasks: 1.",
        "Labels that are missing, each of which leaves an image out of that task: "
        "6 without gender.",
        "Subjects that are in the label table but have no image: 1.",
        "Images that duplicate another of the same subject, and were kept: 1 of 49.",
        "Outlying images, unlike other subjects', that were kept: 1 of 49.",
        "Images that faced right and were turned to face left: 1 of 49.",
    ]
    assert warnings(check(load(folder() / "s4"))) == []


def test_black_on_white_is_as_clean_and_a_grey_background_is_flagged(tmp_path, write, geis):
    write("1.png", np.maximum(geis[0], 120))
    write("2.png", 255 - geis[1, :, 4:-4])
    assert np.array_equal(load(tmp_path).images[1], geis[1])
    findings = check(load(tmp_path))
    assert findings.items[["kind", "item"]].to_numpy().tolist() == [
        ["bright", "1"],
        ["inverted", "2"],
    ]
    assert warnings(findings)[1].endswith("inverted: 1 of 2.")


def test_numbers_are_given_as_a_range_and_missing_labels_by_column(folder, write):
    labels = write("l.csv", "id,notes,age,sex\n1,,9,M\n2,limp,70,\n3,,34.5,F")
    lines = summary(check(load(folder("1.png", "2.png", "3.png"), labels=labels))).splitlines()
    assert lines[-2:] == [
        "  age_years: 9 to 70",
        "Missing labels (left out of that task): 3 (2 without notes, 1 without gender)",
    ]


def test_the_sheet_frames_outliers_first(faulty, tmp_path):
    contact_sheet(faulty, tmp_path / "sheet.png")
    red = (cv2.imread(tmp_path / "sheet.png") == (0, 0, 255)).all(axis=2)
    assert red[0, :96].all() and red.sum() == red[:112, :96].sum()


def test_large_data_gives_a_short_summary_and_a_bounded_sheet(geis, tmp_path):
    names = list(map(str, range(4800)))
    table = pd.DataFrame(dict.fromkeys(["sample", "digest", "subject", "badge"], names))
    data = Dataset(np.tile(geis, (100, 1, 1)), table, pd.DataFrame(), generated=True)
    text = summary(check(data))
    assert text.startswith("4,800 generated GEIs") and len(text) < 200
    contact_sheet(data, tmp_path / "sheet.png")
    assert cv2.imread(tmp_path / "sheet.png").shape == (1792, 1536, 3)


def test_the_badly_segmented_real_subject_stands_out(real_data):
    items = check(load(real_data / "casia-b-gei")).items
    bad = items["item"][items["kind"] == "outlier"].str.startswith("005/")
    assert bad.sum() >= 25 and (~bad).sum() <= 0.015 * 1140
