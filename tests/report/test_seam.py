"""The analysis decides and the views show; tasks and protocols alone know what they are."""

import ast
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from benchmarks.simulated_study import grid, simulate
from gaitray import tasks
from gaitray.analysis import analyse, score_cell
from gaitray.cell import Cell
from gaitray.report import write_report
from gaitray.results.record import Method
from tests.helpers import ROOT

NAMES = {"identity", "images", "subjects", "-default", "-by-walk"}
_PARSING = {"startswith", "endswith", "removesuffix", "removeprefix", "partition", "rpartition"}


def meanings_from_names(tree):
    """Lines that compare with a special name, keep one as a constant, or take a cell's apart."""
    for node in ast.walk(tree):
        values = []
        if isinstance(node, ast.Compare):
            values = [node.left, *node.comparators]
        elif isinstance(node, ast.Assign):
            values = [node.value]
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in {*_PARSING, "split"}:
            values = node.args
            if getattr(node.func.value, "attr", "") in Cell._fields:
                yield node.lineno
        if any(isinstance(value, ast.Constant) and value.value in NAMES for value in values):
            yield node.lineno


def test_no_meaning_is_read_from_a_name():
    for code in ("c.task == 'identity'", "LEAKY = 'images'", "c.subset.rpartition('/')"):
        assert list(meanings_from_names(ast.parse(code)))
    found = [
        f"{path}:{line}"
        for path in (ROOT / "gaitray").rglob("*.py")
        if path.parent.name not in ("tasks", "protocols")
        for line in meanings_from_names(ast.parse(path.read_text(encoding="utf-8")))
    ]
    assert not found


def test_a_control_is_known_by_the_record_and_not_by_its_name(tmp_path):
    plain = Method(kind="cnn", settings={})
    backbones = {"a": plain, "a-default": plain, "b": plain.model_copy(update={"control": "c"})}
    cells = grid(["gender"], [*backbones, "c"])
    study = analyse(simulate(tmp_path, cells, repeats=2, backbones=backbones | {"c": plain}))
    tuned = [(t.cell.backbone, t.other.backbone) for t in study.tests if "tuned" in t.question]
    assert tuned == [("b", "c")]


def test_some_splits_of_a_cell_are_scored_under_their_own_numbers(tmp_path):
    results = simulate(tmp_path, grid(["age"], ["knn"]), repeats=3)
    record, path = results.record, tmp_path / "predictions.parquet"
    whole = score_cell(record, record.cells[0], pq.read_table(path)).by_split
    rows = pq.read_table(path, filters=[("repeat", "==", 2), ("fold", "==", 1)])
    part = score_cell(record, record.cells[0], rows)
    assert len(whole) == 9 and list(part.by_split) == [(2, 1)]
    assert part.overall == pytest.approx(whole[2, 1]) == part.by_split[2, 1]


def test_a_kind_of_task_may_score_lower_for_better(tmp_path, monkeypatch, no_figures):
    class Errors(tasks.Classes):
        better = -1

        def score(self, *given):
            scores = super().score(*given)
            return replace(scores, arm=replace(scores.arm, correct=1 - scores.arm.correct))

    monkeypatch.setitem(tasks.KINDS, "errors", Errors)
    cells = grid(["gender"], ["cnn", "knn"], ["head", "lc", "butt"], ["none", "specific"])
    found = []
    for kind in ("classes", "errors"):
        results = simulate(tmp_path / kind, cells, tasks={"gender": kind})
        write_report(results)
        verdicts = results.verdicts[["backbone", "occlusion", "verdict"]].fillna("")
        found.append((results.comparisons["verdict"].tolist(), verdicts.to_numpy().tolist()))
    assert found[0] == found[1] and ["cnn", "head", "holds for new cohorts"] in found[0][1]
