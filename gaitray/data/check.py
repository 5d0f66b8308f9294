"""What a researcher should know of a data set before training on it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from natsort import natsorted

from gaitray.data.dataset import Dataset
from gaitray.data.outliers import OUTLYING, outlier_scores
from gaitray.data.sheet import contact_sheet
from gaitray.data.spelling import some
from gaitray.files import write_csv

__all__ = ["Findings", "check", "contact_sheet", "summary", "warnings", "write_items"]

# For each kind of item: its heading in `summary`, and its sentence in `warnings`.
_KINDS = {
    "left out": ("Left out", "Files, folders or table rows left out as unusable"),
    "no labels": (
        "Subjects that the label table lacks",
        "Subjects with no row in the label table, and so left out of its tasks",
    ),
    "missing label": (
        "Missing labels (left out of that task)",
        "Labels that are missing, each of which leaves an image out of that task",
    ),
    "unused labels": (
        "Subjects of the label table without images",
        "Subjects that are in the label table but have no image",
    ),
    "duplicate": (
        "Copies of another image of the same subject (kept)",
        "Images that duplicate another of the same subject, and were kept",
    ),
    "outlier": ("Outlying GEIs (kept)", "Outlying images, unlike other subjects', that were kept"),
    "short": (
        "Walks without a whole gait cycle (kept)",
        "Walks without a whole gait cycle, whose GEI is the plain mean of their frames",
    ),
    "bright": (
        "Too bright for a white walker on black (kept)",
        "Images that are too bright for a white walker on black, and were kept",
    ),
    "inverted": ("Inverted to white on black", "Black-on-white images that were inverted"),
    "turned": ("Turned to face left", "Images that faced right and were turned to face left"),
}
_MOST_CLASSES_SHOWN = 12
_BRIGHT = 80  # a GEI's mean is about 35


@dataclass(frozen=True)
class Findings:
    subjects: pd.Series  # the number of samples, by subject
    classes: pd.DataFrame  # column, value, subjects, samples
    items: pd.DataFrame  # kind, item, reason
    filtered_out: int
    generated: bool
    unit: str  # what the samples are: GEIs or frames


def check(dataset: Dataset, tasks: Sequence[str] | None = None) -> Findings:
    """Count the subjects and classes of a data set, and list what may be wrong with it.

    `dataset` comes from `load`. `tasks` names the columns to count; by default, all of them.
    """
    columns = [name for name in dataset.attributes if tasks is None or name in tasks]
    return Findings(
        dataset.table.groupby("subject").size(),
        pd.DataFrame(
            _classes(dataset, columns), columns=["column", "value", "subjects", "samples"]
        ),
        pd.DataFrame(_items(dataset, columns), columns=["kind", "item", "reason"]),
        dataset.filtered_out,
        dataset.generated,
        "frames" if "frame" in dataset.table else "GEIs",
    )


def _classes(dataset: Dataset, columns: list[str]) -> Iterator[tuple[str, str, int, int]]:
    for name in columns:
        counts = dataset.table.groupby(name)["subject"].agg(["nunique", "size"])
        for value, subjects, samples in counts.itertuples():
            yield name, value, subjects, samples


def _items(dataset: Dataset, columns: list[str]) -> Iterator[tuple[str, str, str]]:
    table = dataset.table
    for item, reason in dataset.left_out.itertuples(index=False):
        yield "left out", item, reason
    for subject in dataset.unlabelled:
        yield "no labels", subject, "has no row in the label table"
    labelled = table[~table["subject"].isin(dataset.unlabelled)]
    for name in columns:
        if name != "age_years" or "age" not in columns:  # `age` tells of it
            for sample in labelled["sample"][labelled[name].isna()]:
                yield "missing label", sample, f"has no {name}"
    for subject in dataset.unused_labels:
        yield "unused labels", subject, "has labels but no image"
    first = table.groupby("digest")["sample"].transform("first")
    copies = first != table["sample"]
    for sample, original in zip(table["sample"][copies], first[copies], strict=True):
        yield "duplicate", sample, f"is the same image as {original}"
    score = pd.Series(outlier_scores(dataset), table["sample"])
    for name, ratio in score[score > OUTLYING].sort_values(ascending=False, kind="stable").items():
        yield "outlier", name, f"is {ratio:.1f} times as far from other subjects as is usual"
    if "cycle_frames" in table and "frame" not in table:
        for sample in table["sample"][table["cycle_frames"] == "0"]:
            yield "short", sample, "holds no whole gait cycle"
    for sample in table["sample"][dataset.images.mean(axis=(1, 2)) > _BRIGHT]:
        yield "bright", sample, "may be a photograph"
    for sample in dataset.inverted:
        yield "inverted", sample, "showed a black walker on white"
    for sample in dataset.turned:
        yield "turned", sample, "faced right"


def summary(findings: Findings) -> str:
    """Describe `findings`, from `check`, in a few lines of text, however large the data."""
    counts = findings.subjects
    each = f"{counts.min()}" + (f" to {counts.max()}" if counts.max() > counts.min() else "")
    kind = "generated " * findings.generated + findings.unit
    outside = f"; {findings.filtered_out:,} more are outside `where`" * bool(findings.filtered_out)
    lines = [f"{counts.sum():,} {kind} of {len(counts):,} subjects ({each} each){outside}"]
    for name, classes in findings.classes.groupby("column", sort=False):
        if name != "pass":
            lines.append(f"  {name}: {_describe(name, classes, findings.unit)}")
    for kind, items in findings.items.groupby("kind", sort=False):
        lines.append(f"{_KINDS[kind][0]}: {len(items):,} ({some(_examples(kind, items), 3)})")
    return "\n".join(lines)


def warnings(findings: Findings) -> list[str]:
    """Give one sentence for each kind of warning, with counts but no names or paths."""
    sentences = []
    for kind, items in findings.items.groupby("kind", sort=False):
        count = f"{len(items):,}"
        if kind == "missing label":
            count = ", ".join(_examples(kind, items))
        elif kind not in ("left out", "no labels", "unused labels"):
            count += f" of {findings.subjects.sum():,}"
        sentences.append(f"{_KINDS[kind][1]}: {count}.")
    return sentences


def _examples(kind: str, items: pd.DataFrame) -> Iterable[str]:
    if kind == "missing label":  # by column, or a column of notes would hide a missing gender
        counts = items["reason"].str.removeprefix("has no ").value_counts(sort=False)
        return [f"{count:,} without {name}" for name, count in counts.items()]
    return items["item"] + " " + items["reason"] if kind == "left out" else items["item"]


def _describe(name: str, classes: pd.DataFrame, unit: str) -> str:
    numbers = pd.to_numeric(classes["value"], errors="coerce")
    if name in ("age_years", "cycle_frames") and numbers.notna().all():
        return f"{numbers.min():g} to {numbers.max():g}"
    if len(classes) > _MOST_CLASSES_SHOWN:
        return f"{len(classes):,} values"
    rows = natsorted(classes.itertuples(), key=lambda row: row.value)
    counts = ", ".join(f"{row.value} {row.samples:,}/{row.subjects:,}" for row in rows)
    return f"{counts} ({unit}/subjects)"


def write_items(findings: Findings, path: Path) -> None:
    """Write everything that `summary` counts as a table, a row each with its reason."""
    write_csv(path, findings.items)
