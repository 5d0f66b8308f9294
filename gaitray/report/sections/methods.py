"""A methods paragraph, to paste into a paper."""

from collections.abc import Iterable, Iterator

from gaitray.analysis import Analysis
from gaitray.analysis.grid import SLIDING, distinct, grouped
from gaitray.report.content import Section
from gaitray.report.units import unit_of
from gaitray.report.wording import counted, listed
from gaitray.results.record import Method, Record

# What the built-in models are, and the settings that a reader needs. Others give all theirs.
_NETWORK = ("epochs", "batch_size", "learning_rate")
_MODELS: dict[str, tuple[str, ...]] = {
    "knn": ("a nearest-neighbour classifier", "neighbours", "weighting"),
    "parts": ("a nearest-neighbour classifier on the head and legs", "neighbours"),
    "forest": ("a random forest", "trees", "max_depth"),
    "cnn": ("a three-block convolutional network", "width", *_NETWORK),
    "logistic": ("a linear model of the pixels", "penalty"),
    "compact": ("a small convolutional network", "width", *_NETWORK),
    "resnet18": ("ResNet-18", "pretrained", *_NETWORK),
    "timm": ("a network of the timm library", "model", "pretrained", *_NETWORK),
    "densenet-fusion": ("a discriminant on fused deep features", "trunk", "regions", "epochs"),
    "gaitbase": ("a GaitBase network on frames", "width", "patch", "frames", "steps", "optimiser"),
    "gan": ("a U-Net generative adversarial network", "steps", "epochs", "l1_weight"),
    "mean": ("the mean training image",),
    "inpaint": ("Navier-Stokes inpainting", "radius"),
    "linear": ("ridge regression from the visible pixels",),
    "best": ("a Gaussian estimate corrected by a small network", "steps"),
    "temporal": ("the frames that show a pixel at the same phase of the cycle", "tolerance"),
}
# The occlusion paper's abbreviations.
_REGIONS = {"butt": "buttocks"} | {
    side[0] + part[0]: f"{side} {part}"
    for side in ("left", "right")
    for part in ("hand", "thigh", "calf")
}
_REGIONS |= {f"top{c}": f"band {n + 1} of 5 from the top" for n, c in enumerate("ABCDE")}
_REGIONS |= {
    side + c: f"{side} {share}"
    for side in ("left", "right")
    for c, share in zip("AB", ("quarter", "half"), strict=True)
}
_TRAINING = {
    "clean": "on clean images",
    "matched": "on images treated as their test images were",
    "mixed": "on a mixture of clean and occluded images",
}
_MODES = {"specific": "each occlusion (specific)", "general": "each family of occlusions (general)"}


def section(study: Analysis) -> Section:
    return Section("Methods", [" ".join([*_design(study), *_validation(study), *_tests(study)])])


def _all(names: Iterable[str]) -> str:
    found = distinct(names)
    return listed(found, len(found))


def _models(models: dict[str, Method]) -> str:
    """Names each model with its main settings. The variants of a kind go together."""
    phrases = []
    for kind, names in grouped(models, lambda name: models[name].kind).items():
        what, *keys = _MODELS.get(kind, (f"the model {kind}", *models[names[0]].settings))
        own = [_settings(models[name]) for name in names]
        keys += [key for key in own[0] if any(other.get(key) != own[0][key] for other in own)]
        values = {key: distinct(_value(settings.get(key)) for settings in own) for key in keys}
        given = [f"{k.replace('_', ' ')} {' or '.join(v)}" for k, v in values.items() if any(v)]
        label = _all(names) if len(names) < 4 else f"{len(names)} variants of {kind}"
        phrases.append(f"{what} ({'; '.join(filter(None, [label, ', '.join(given)]))})")
    return _all(phrases)


def _settings(model: Method) -> dict[str, object]:
    return model.settings | dict.fromkeys((model.search or {}).get("space", ()), "searched")


def _value(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return "+".join(map(_value, value))
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _occlusions(record: Record) -> Iterator[str]:
    for family, names in grouped(record.regions, lambda name: record.regions[name].family).items():
        if family == SLIDING:
            yield f"a grid of {len(names)} overlapping patches"
            continue
        for name in names:
            where = [_REGIONS[name]] if name in _REGIONS else []
            yield f"{name} ({', '.join([*where, f'{record.regions[name].hidden:.0%}'])})"


def _design(study: Analysis) -> Iterator[str]:
    record, cells = study.record, list(study.states)
    images = counted(record.samples, "generated " * record.generated + "gait image")
    if size := record.settings.get("data", {}).get("size"):
        images += f" ({size} x {size} pixels)"
    tool = f"gaitray {record.provenance.get('gaitray', '')}".strip()
    subjects, training = counted(record.subjects, "subject"), (_TRAINING[c.train_on] for c in cells)
    yield f"We used {tool} to predict {_all(record.tasks)} from {images} of {subjects}."
    yield f"We trained {_models(record.backbones)} {_all(training)}."
    if record.regions:
        yield (
            f"Test images were also scored under {counted(len(record.regions), 'occlusion')}, "
            f"given with the share of the silhouette hidden: {_all(_occlusions(record))}."
        )
    if restored := [cell for cell in cells if cell.mode != "none"]:
        yield (
            f"Occluded images were restored by {_models(record.restorers)}, fitted on training "
            f"data only, once for {_all(_MODES[cell.mode] for cell in restored)}."
        )
        masked = [name for name, method in record.restorers.items() if method.uses_mask]
        told = _all(masked) + (" were" if masked[1:] else " was") if masked else "no restorer was"
        yield f"Of these, {told} told which region was hidden."
        apart = record.settings.get("restoration", {}).get("cross_fit", 1) > 1
        if apart and any(cell.train_on == "matched" for cell in restored):
            yield "No training image was restored by a restorer that had seen its subject."
    models = (record.backbones | record.restorers).items()
    if tuned := [
        f"{n} ({counted(m.search['trials'], 'candidate')})" for n, m in models if m.search
    ]:
        aside = record.settings.get("validation", {}).get("search_subjects")
        where = f"on {aside} further subjects, who were then left out"
        where = where if aside else "within each split's training data"
        yield f"The settings of {_all(tuned)} were searched with Optuna {where}."


def _validation(study: Analysis) -> Iterator[str]:
    record, repeats = study.record, counted(study.record.repeats, "repeat")
    matched = [cell for cell in study.cells if study.task(cell).ranks]
    others = [cell for cell in study.cells if not study.task(cell).ranks]
    if record.settings.get("test_data"):
        yield "Models were trained on one data set, and tested on another."
    if fixed := [cell for cell in others if record.protocols[cell.protocol].fixed]:
        tested = max(
            (len(study.arms[c].design.subjects) for c in fixed if c in study.arms), default=0
        )
        yield (
            f"Models were evaluated on one fixed split with disjoint subjects, {tested:,} of whom "
            f"were tested ({repeats}, seed {record.seed})."
        )
    elif not all(map(study.is_leaky, others)):
        yield (
            f"Models were evaluated by {record.folds}-fold cross-validation with disjoint "
            f"subjects ({repeats}, seed {record.seed})."
        )
    if record.seeds > 1:
        yield (
            f"Each model with any randomness was fitted with {record.seeds} seeds on each split, "
            "and its scores were averaged over them."
        )
    for metric in distinct(map(study.metric_name, others)):
        within = " within its class" * (metric == "balanced accuracy")
        yield f"We report {metric}, with every subject weighted equally{within}."
    if any(map(study.is_leaky, others)):
        yield (
            f"Results from {record.folds}-fold cross-validation by image ({repeats}) share "
            "subjects between training and testing, and were not tested."
        )
    if matched:
        protocols = [record.protocols[cell.protocol] for cell in matched]
        yield (
            f"Identification followed the protocol {_all(p.rule for p in protocols)} ({repeats}), "
            f"with the probe sets {_all(cell.subset for cell in matched)}; rank-1 accuracy is the "
            "mean over subjects, and views were pooled by subject for testing."
        )
        if any(protocol.by_walk for protocol in protocols):
            yield "Frames were scored singly, and also averaged over each walk."


def _tests(study: Analysis) -> Iterator[str]:
    record = study.record
    terms = ["subjects"] + ["seeds"] * (record.repeats * record.seeds > 1)
    scopes = [f"for models trained on this cohort, with a variance that covers {_all(terms)}"]
    if any(test.interval("procedure") for test in study.tests):
        scopes.append("and for new cohorts, with one that also covers training sets")
    if any(test.interval("cohort") for test in study.tests):
        yield (
            "Differences were tested with gaitray's t-test on subjects' mean differences, with "
            f"Satterthwaite's degrees of freedom: {'; '.join(scopes)}. It is not a "
            "published test: its false-positive rate was checked by simulation, and its intervals "
            "are approximate. Holm's correction was applied within each question, task and "
            f"backbone, and we call a difference significant if its corrected p is at most "
            f"{record.alpha:g}."
        )
        quantities = {unit_of(study, cell).quantity for cell in study.cells}
        if "accuracy" in quantities:
            yield "Single accuracies have Wilson intervals with the effective number of subjects."
        if "error" in quantities:
            yield "Single errors have t intervals on a logarithmic scale."
