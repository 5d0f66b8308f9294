"""A study's output folder with simulated predictions, for timing and testing the report."""

from dataclasses import asdict
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gaitray.cell import Cell
from gaitray.data.generated import typical
from gaitray.files import write_csv
from gaitray.occlusion import FAMILIES
from gaitray.protocols import from_format_1
from gaitray.results.record import CellState, Method, Record, Region
from gaitray.results.tables import Results
from gaitray.tasks import kind_of

OCCLUSIONS = FAMILIES["block"] | FAMILIES["component"]
CLASSES = {"gender": ["female", "male"], "age": ["adult", "child", "senior"]}
FOLDS = 3


def grid(tasks, backbones, occlusions=(), modes=("none",), methods=("gan",), **columns):
    """Every cell of these axes. `columns` lists the values of any other."""
    restorers = [(m, name) for m in modes for name in (["none"] if m == "none" else methods)]
    treatments = [("clean", "none", "none"), *((o, *r) for o in occlusions for r in restorers)]
    others = [dict(zip(columns, values, strict=True)) for values in product(*columns.values())]
    return [
        Cell(task, backbone, "clean", *treatment)._replace(**other)
        for task, backbone, other, treatment in product(tasks, backbones, others, treatments)
    ]


def typical_accuracy(cell):
    loss = {"clean": 0, "head": 0.35, "topA": 0.33, "leftB": 0.2}.get(cell.occlusion, 0.07)
    kept = {"none": 1, "general": 0.4, "specific": 0.15}[cell.mode]
    kept *= 0.9 if cell.train_on == "matched" else 1
    return 0.86 - loss * kept - 0.06 * (cell.backbone == "knn") + 0.1 * (cell.protocol == "images")


def simulate(
    folder,
    cells,
    *,
    accuracy=typical_accuracy,
    classes=CLASSES,
    labels=None,
    occlusions=OCCLUSIONS,
    samples=715,
    subjects=120,
    repeats=8,
    states=None,
    **record,
):
    """`labels` overrides a task's class numbers, by sample. `states` maps a cell to its state
    and to the number of repeats that it has finished. Other settings go to the record."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, states = np.random.default_rng(0), states or {}
    subject = np.arange(samples) % subjects
    labels = {task: subject % len(names) for task, names in classes.items()} | (labels or {})
    strata = sum(7**i * label[:subjects] for i, label in enumerate(labels.values()))
    order = np.lexsort((rng.random((repeats, subjects)), np.tile(strata, (repeats, 1))))
    by_subject = (order.argsort(axis=1) % FOLDS)[:, subject]
    by_image = rng.integers(FOLDS, size=by_subject.shape)
    hardness = rng.normal(0, 0.8, subjects)[subject]
    people = [f"s{number:03}" for number in range(subjects)]
    walks = [f"{people[person]}/{number}" for number, person in enumerate(subject)]

    def table(cell):
        done = states.get(cell, ("done", repeats))[1]
        identity = cell.task == "identity"
        names, label = (people, subject) if identity else (classes[cell.task], labels[cell.task])
        luck = (hardness + rng.normal(0, 0.6, (done, samples))).argsort(axis=1).argsort(axis=1)
        wrong = luck >= accuracy(cell) * samples
        shift = wrong * rng.integers(1, len(names), wrong.shape)
        fold = by_image if cell.protocol == "images" else by_subject
        columns = {
            **{k: _text(np.zeros(wrong.size), [value]) for k, value in cell._asdict().items()},
            "repeat": np.repeat(np.arange(done), samples),
            "fold": fold[:done].ravel() * (not identity),
            "sample": _text(np.tile(np.arange(samples), done), walks),
            "subject": _text(np.tile(subject, done), people),
            "label": _text(np.tile(label, done), names),
            "predicted": _text((label + shift) % len(names), names),
            "rank": 1 + shift.ravel(),
        }
        return pa.table(columns)

    with pq.ParquetWriter(folder / "predictions.parquet", table(cells[0]).schema) as writer:
        for cell in sorted(cells):
            writer.write_table(table(cell))
    restored = {cell[3:7] for cell in cells if cell.occlusion != "clean"}
    quality = pd.DataFrame(sorted(restored), columns=Cell._fields[3:7])
    psnr = rng.normal(np.where(quality["mode"] == "none", 18, 32))
    quality = quality.assign(psnr=psnr, ssim=1 - 1 / psnr, psnr_hidden=psnr - 9)
    write_csv(folder / "restoration.csv", quality)
    sizes = {"samples": samples, "subjects": subjects, "repeats": repeats, "classes": classes}
    Record(**_record(cells, occlusions, states) | sizes | record).save(folder)
    return Results(folder)


def simulate_training(folder, losses):
    """Writes costs and curves. `losses` maps a model, as a cell, to its loss at each step."""
    axes = list(Cell._fields[:7])
    costs = [(*model[:7], 6, 30.0, 0.0, 20.0) for model in losses]
    columns = [*axes, "splits", "fit_seconds", "started", "ended"]
    write_csv(folder / "models.csv", pd.DataFrame(costs, columns=columns))
    points = [(*m[:7], "loss", *point) for m, own in losses.items() for point in enumerate(own, 1)]
    write_csv(folder / "curves.csv", pd.DataFrame(points, columns=[*axes, "name", "step", "value"]))


def _text(codes, names):
    return pa.DictionaryArray.from_arrays(codes.ravel().astype("int32"), pa.array(names))


def _record(cells, occlusions, states):
    walker, regions = typical(), {}
    for name in dict.fromkeys(cell.occlusion for cell in cells if cell.occlusion != "clean"):
        mask = occlusions[name].masks(walker[None])[0]
        regions[name] = Region(
            kind=type(occlusions[name]).__name__.lower(),
            family=occlusions[name].family,
            settings=asdict(occlusions[name]),
            hidden=walker[mask].sum() / walker.sum(),
            pixels=np.flatnonzero(mask).tolist(),
        )
    state_of = {cell: states.get(cell, ["done"])[0] for cell in cells}
    backbones = dict.fromkeys(cell.backbone for cell in cells)
    restorers = dict.fromkeys(cell.method for cell in cells if cell.mode != "none")

    def method(name, among, **more):
        twin = f"{name}-default"
        search = {"control": twin, "search": {"trials": 9}} if twin in among else {}
        return Method(kind=name.removesuffix("-default"), settings={}, **search, **more)

    return {
        "name": "simulated",
        "tasks": {cell.task: kind_of(cell.task) for cell in cells},
        "protocols": {cell.protocol: from_format_1(*cell[6:])[0] for cell in cells},
        "generated": True,
        "fingerprint": "0" * 16,
        "folds": FOLDS,
        "seed": 0,
        "backbones": {name: method(name, backbones) for name in backbones},
        "restorers": {name: method(name, restorers, uses_mask=name != "gan") for name in restorers},
        "regions": regions,
        "figure": walker.tolist(),
        "cells": [
            CellState(
                cell=cell,
                state=state,
                subset=from_format_1(*cell[6:])[1],
                reason="out of memory" if state == "failed" else "",
                gallery="nm" if cell.task == "identity" else "",
            )
            for cell, state in state_of.items()
        ],
        "settings": {},
        "provenance": {"predictions": "simulated"},
    }
