"""How closely each restorer rebuilds the image."""

import pandas as pd

from gaitray.analysis import Analysis
from gaitray.cell import Cell
from gaitray.report.content import Row, Section, Table
from gaitray.report.units import Number
from gaitray.report.wording import listed, plain
from gaitray.results.record import Record

_MEASURES = {"psnr": 2, "psnr_hidden": 2, "ssim": 3}  # with their digits
_HEADER = ["PSNR, dB", "PSNR where hidden, dB", "SSIM"]


def section(study: Analysis) -> Section:
    record, quality = study.record, study.results.restoration
    made = Section("Restoration quality")
    if quality.empty or not record.restorers:
        return made
    made.blocks.append(_masks_sentence(record))
    quality = quality.assign(
        restorer=(quality["mode"] + " " + quality["method"]).replace("none none", "none"),
        family=[record.regions[name].family for name in quality["occlusion"]],
    )
    for protocol, rows in quality.groupby("protocol", sort=False):
        suffix = study.topic(Cell("", "", protocol=str(protocol)))
        families = rows.groupby(["family", "restorer"], sort=False)
        means: list[Row] = [
            [*key, plain(len(members)), *_numbers(members[list(_MEASURES)].mean())]
            for key, members in families
        ]
        each: list[Row] = [
            [row["occlusion"], row["restorer"], *_numbers(row)] for _, row in rows.iterrows()
        ]
        note = (
            "On test images; 'none' is the occluded image itself. Whole-image PSNR is high even "
            "for a poor restorer, since most pixels were never hidden."
        )
        header = ["family", "restorer", "occlusions", *_HEADER]
        made.blocks += [
            Table(f"Mean restoration quality{suffix}", header, means, note),
            Table(
                f"Restoration quality by occlusion{suffix}",
                ["occlusion", "restorer", *_HEADER],
                each,
                note,
                folded=True,
            ),
        ]
    return made


def _masks_sentence(record: Record) -> str:
    sentences = []
    for given, words in ((True, "Given the mask"), (False, "Not given the mask")):
        names = [name for name, method in record.restorers.items() if method.uses_mask == given]
        if names:
            sentences.append(f"{words} of the hidden region: {listed(names, len(names))}.")
    return " ".join(sentences)


def _numbers(row: pd.Series) -> list[Number]:
    return [plain(None if pd.isna(row[m]) else row[m], digits) for m, digits in _MEASURES.items()]
