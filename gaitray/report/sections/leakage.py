"""How much splitting by image inflates accuracy."""

from statistics import fmean

from gaitray.analysis import Analysis
from gaitray.analysis.grid import grouped
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.wording import percent, points, signed

_WHY = (
    "A split by image puts other walks of each test subject in the training set, so a model can "
    "score by recognising the person. Such figures are leaky: they are described, never tested."
)


def section(study: Analysis) -> Section:
    leaky, scores = next(filter(study.is_leaky, study.cells), None), study.leakage
    made = Section("Splitting by image", [_WHY] if leaky else [])
    gaps = {key: by_image - sound for key, (sound, by_image) in scores.items()}
    for task, own in grouped((key for key in gaps if key[3] == "clean"), lambda k: k[0]).items():
        most = max(own, key=lambda key: abs(gaps[key]))
        text = "Splitting by image, which leaks, moves the score on clean images by "
        text += f"{signed(fmean(gaps[key] for key in own))} points on average"
        text += f", and by {signed(gaps[most])} for {most[1]}." if own[1:] else "."
        made.findings.append(Finding(task, text, headline=True))
    if leaky and scores:
        rows: list[Row] = [[*key, *map(percent, scores[key]), points(gaps[key])] for key in scores]
        header = ["task", "backbone", "train_on", "images", "by subject", "by image (leaky)"]
        metric = study.metric_name(leaky).capitalize()
        note = f"{metric} in %, averaged over the cells that both splits have."
        made.blocks += [Table("Inflation from a leaky split", [*header, "inflation"], rows, note)]
    return made
