"""A methods paragraph, to paste into a paper."""

from collections.abc import Iterator

from gaitray.analysis import Analysis
from gaitray.analysis.grid import distinct
from gaitray.report.content import Section
from gaitray.report.sections.restoration import masks_sentence
from gaitray.report.wording import counted, listed

_TRAINING = {
    "clean": "on clean images",
    "matched": "on images treated as their test images were",
    "mixed": "on a mixture of clean and occluded images",
}
_MODES = {"specific": "each occlusion", "general": "each family of occlusions"}


def section(study: Analysis) -> Section:
    sentences = [*_design(study), *_validation(study), study.record.note]
    return Section("Methods", [" ".join(sentences).strip()])


def _all(names: list[str]) -> str:
    return listed(distinct(names), len(names))


def _design(study: Analysis) -> Iterator[str]:
    record, cells = study.record, list(study.states)
    kind = "generated image" if record.generated else "image"
    yield (
        f"We used gaitray to predict {_all([cell.task for cell in cells])} from "
        f"{counted(record.samples, kind)} of {counted(record.subjects, 'subject')}."
    )
    training = _all([_TRAINING[cell.train_on] for cell in cells])
    yield f"We trained {_all([cell.backbone for cell in cells])} {training}."
    if record.regions:
        families = _all([region.family for region in record.regions.values()])
        occlusions = counted(len(record.regions), "occlusion")
        yield f"Test images were also scored under {occlusions} ({families})."
    if restored := [cell for cell in cells if cell.mode != "none"]:
        yield (
            f"Occluded images were restored with {_all([cell.method for cell in restored])}, one "
            f"restorer for {_all([_MODES[cell.mode] for cell in restored])}, fitted on training "
            f"data only. {masks_sentence(record)}"
        )
        apart = record.settings.get("restoration", {}).get("cross_fit", 1) > 1
        if apart and any(cell.train_on == "matched" for cell in restored):
            yield "No training image was restored by a restorer that had seen its subject."
    models = record.backbones | record.restorers
    tuned = [
        f"{name} ({counted(model.search['trials'], 'candidate')})"
        for name, model in models.items()
        if model.search
    ]
    if tuned:
        aside = record.settings.get("validation", {}).get("search_subjects")
        where = f"on {aside} further subjects, who were then left out"
        where = where if aside else "within each split's training data"
        yield f"The settings of {_all(tuned)} were searched with Optuna {where}."


def _validation(study: Analysis) -> Iterator[str]:
    record, tests = study.record, study.tests
    protocols = [record.protocols[c.protocol] for c in study.cells if not study.task(c).ranks]
    repeats = counted(record.repeats, "repeat")
    if not all(protocol.leaky for protocol in protocols):
        yield (
            f"Classifiers were evaluated by {record.folds}-fold cross-validation with disjoint "
            f"subjects ({repeats}, seed {record.seed})."
        )
    if protocols:
        metric = record.metric.replace("_", " ")
        within = " within its class" * (record.metric == "balanced_accuracy")
        yield f"We report {metric}, with every subject weighted equally{within}."
    if any(protocol.leaky for protocol in protocols):
        yield (
            f"Results from {record.folds}-fold cross-validation by image ({repeats}) share "
            "subjects between training and testing, and were not tested."
        )
    if identity := [cell.protocol for cell in study.cells if study.task(cell).ranks]:
        yield (
            f"Identification followed {_all(identity)} ({repeats}); rank-1 accuracy is the mean "
            "over subjects, and views were pooled by subject for testing."
        )
    if any(test.interval("cohort") for test in tests):
        terms = ["subjects"] + ["seeds"] * (record.repeats > 1)
        terms += ["training sets"] * any(test.interval("procedure") for test in tests)
        yield (
            "Differences were tested with gaitray's t-test on subjects' mean differences, whose "
            f"variance covers {listed(terms)}, with "
            "Satterthwaite's degrees of freedom. It is not a published test: its false-positive "
            "rate was checked by simulation, and its intervals are approximate. Holm's correction "
            f"was applied within each question, task and backbone, at level {record.alpha:g}. "
            "Single accuracies have Wilson intervals with the effective number of subjects."
        )
