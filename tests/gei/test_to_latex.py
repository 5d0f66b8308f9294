"""From a folder of videos and an Excel sheet to a LaTeX table of p-values."""

import openpyxl
import pandas as pd

from gaitray.data.walker import Body
from gaitray.gei import prepare
from gaitray.report import write_report
from tests.gei.scenes import crossing, film, write_video
from tests.helpers import perform, write_study

NAMES = ["P{:02} walk 1.mp4", "p{}_final.avi", "2024-03-05 P-{:02} (copy).mp4"]


def test_hiding_the_only_difference_is_shown_to_cost_accuracy(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Participants, spring"])
    book.active.append(["Subject ID", "Sex", "Age"])
    for number in range(1, 13):
        woman = number % 2
        body = Body(hair=0.09 * woman, stride=0.95 + (number + 1) // 2 / 100)
        masks = crossing(20, right=number % 3 == 0, start=90, stop=250, body=body)
        write_video(tmp_path / "videos" / NAMES[number % 3].format(number), film(masks))
        book.active.append([f"P{number:02}", "MF"[woman], 20 + number])
    book.save(tmp_path / "people.xlsx")
    prepare(tmp_path / "videos", tmp_path / "geis", workers=1)
    data = {"path": "geis", "labels": "people.xlsx"}
    study = write_study(
        tmp_path,
        data=data,
        tasks=["Sex"],
        occlusions=["head"],
        backbones=[{"knn": {"neighbours": 1}}],
    )
    write_report(perform(study)[0])

    cells = pd.read_csv(tmp_path / "out/cells.csv", index_col="occlusion")
    assert cells["balanced_accuracy"]["clean"] == 1 and cells["balanced_accuracy"]["head"] < 0.7
    assert pd.read_parquet(tmp_path / "out/predictions.parquet")["subject"].nunique() == 12
    (test,) = pd.read_csv(tmp_path / "out/comparisons.csv").itertuples()
    latex = (tmp_path / "out/tables/occluded-against-clean-gender.tex").read_text()
    (row,) = [line for line in latex.splitlines() if line.startswith("knn & head")]
    assert f"{-100 * test.estimate:.1f}" in row and "0.001" in row
    assert test.procedure_p_adjusted < 0.001
