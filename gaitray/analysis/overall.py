"""Questions about a model or a task as a whole, most of them answered from its planned tests."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

import numpy as np

from gaitray import stats
from gaitray.analysis import questions
from gaitray.analysis.families import WITHIN_MARGIN, Test, Verdict
from gaitray.analysis.grid import Grid, grouped, is_random, unrestored
from gaitray.cell import Cell
from gaitray.stats.comparison import HOLDS, NOT_SHOWN, NOT_TESTED, SCOPES, Scope
from gaitray.stats.planning import Plan

BASELINE = "better than a constant guess"
RECOVERY = "some restored cell is within the margin of clean"
DEPENDENCE = "trends depend on the backbone"
_MAIN = [questions.OCCLUDED, questions.RESTORED, questions.SPECIFIC, questions.BACKBONES]
_OTHERS = [questions.RETRAINING, questions.FUSION, questions.TUNED, questions.METHODS]


def against_baseline(grid: Grid, cell: Cell) -> Verdict:
    """Judges whether a finished cell beats the constant guess.

    A guess that errs by subject is tested as any other model. Else the whole interval must beat it.
    """
    task, arm, bounds = grid.task(cell), grid.arms[cell], grid.bounds(cell)
    baseline, scope = grid.baseline(cell), arm.scope if bounds else None
    beats = bounds and min(task.better * (end - baseline) for end in bounds) > 0
    detail = f"always naming {task.baseline_name} scores {baseline:.1%}"
    verdict = HOLDS[arm.scope] if beats else NOT_SHOWN if bounds else NOT_TESTED
    if guess := grid.guess(cell):
        sides = [replace(arm, incomparable=""), guess]
        found = stats.contrast(sides, (task.better, -task.better), grid.record.alpha)
        verdict = found.verdict if found.estimate > 0 or not bounds else NOT_SHOWN
        detail = f"always naming {task.baseline_name} errs by {baseline:.4g}"
    return Verdict(BASELINE, cell, verdict, arm.refusal, detail, arm.accuracy, bounds, scope)


def after_a_loss(grid: Grid, tests: list[Test]) -> Iterator[Verdict]:
    """Judges one task's recovery and trends, which mean nothing until there is a loss."""
    asked, margin = grouped(tests, lambda test: test.question), grid.margin(tests[0].cell)
    occluded = asked.get(questions.OCCLUDED, [])
    lost = {test.cell for test in occluded if test.holds and test.gain < 0}
    every = tests[0].cell._replace(**dict.fromkeys(Cell._fields[1:6], ""), subset="")
    restored = asked.get(questions.RECOVERED, [])
    restored = [test for test in restored if not occluded or unrestored(test.cell) in lost]
    if margins := [test.smallest_margin for test in restored if test.smallest_margin is not None]:
        count = sum(bool(test.holds) for test in restored)
        detail = f"{count} of {len(restored)} restored cells"
        detail += " whose occlusion costs accuracy" * bool(occluded)
        verdict = WITHIN_MARGIN if count else NOT_SHOWN
        yield Verdict(RECOVERY, every, verdict, detail=detail, estimate=min(margins))
    trends = asked.get(questions.TREND, []) if lost else []
    for name, own in grouped(trends, lambda test: test.cell.backbone).items():
        answer = stats.dependence([test.comparison for test in own], margin)
        yield Verdict(DEPENDENCE, every._replace(backbone=name), answer, "", own[0].other.backbone)


def detectable(grid: Grid, tests: list[Test]) -> Iterator[tuple[str, Scope, Plan]]:
    """Yields the median detectable difference of each of one task's main questions."""
    asked = grouped(tests, lambda test: test.question)
    for question in [q for q in _MAIN if q in asked] or [q for q in _OTHERS if q in asked]:
        for scope in SCOPES:
            if plans := [
                stats.plan(found, random=any(is_random(grid.record, c) for c in (t.cell, t.other)))
                for t in asked[question]
                if (found := t.interval(scope))
            ]:
                yield question, scope, Plan(*np.median(plans, axis=0))


def leakage(grid: Grid) -> dict[tuple[str, str, str, str], tuple[float, float]]:
    """Averages the sound and the leaky scores, by task, backbone, training and kind of image."""
    sound = {c._replace(protocol=""): c for c in grid.cells if not grid.is_leaky(c)}
    pairs = [(sound.get(c._replace(protocol="")), c) for c in grid.cells if grid.is_leaky(c)]
    done = [(a, b) for a, b in pairs if a and not grid.is_repeat(b) and not grid.incomplete([a, b])]

    def images(cell: Cell) -> str:
        treated = "occluded" if cell.mode == "none" else "restored"
        return "clean" if cell.occlusion == "clean" else treated

    return {
        key: (
            fmean(grid.arms[a].accuracy for a, _ in own),
            fmean(grid.arms[b].accuracy for _, b in own),
        )
        for key, own in grouped(done, lambda pair: (*pair[1][:3], images(pair[1]))).items()
    }
