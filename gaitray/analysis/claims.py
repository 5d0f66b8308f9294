"""A verdict on each of the occlusion paper's eight claims, for this study's data."""

from collections.abc import Iterator
from dataclasses import replace

from gaitray import stats
from gaitray.analysis.counterparts import counterpart, of_kind, published
from gaitray.analysis.families import Verdict, run_family
from gaitray.analysis.grid import Grid, Terms, clean, unrestored
from gaitray.analysis.questions import RECOVERED, TREND, Planned
from gaitray.analysis.regions import rank
from gaitray.cell import Cell
from gaitray.stats.comparison import HOLDS, NOT_SHOWN, NOT_TESTED, SCOPES

CLAIMS = {
    1: "1. Occlusion lowers accuracy",
    2: "2. Larger occlusions lower it more",
    3: "3. The shoulder, and topB, matter most for age",
    4: "4. The head matters most for gender",
    5: "5. Restoration recovers accuracy",
    6: "6. Specific restorers beat general ones",
    7: "7. The CNN beats KNN and the forest",
    8: "8. The trends hold across architectures",
}
ABSENT = "not in this study"
CONTRADICTED = "contradicted"
_MOST_IMPORTANT = [(3, "age", "shoulder"), (3, "age", "topB"), (4, "gender", "head")]
_TRENDS = {"independent": HOLDS["cohort"], "dependent": CONTRADICTED}


def claims(grid: Grid) -> Iterator[Verdict]:
    """Yields the evidence on each claim in turn: at least one verdict each."""
    evidence = list(_most_important(grid))
    for task in ("gender", "age"):
        differences = list(_differences(grid, task))
        loss = next(found for found in differences if found.question == CLAIMS[1])
        evidence += [*differences, *_recovery(grid, task, loss), *_trends(grid, task)]
    for number, claim in CLAIMS.items():
        own = [e for e in evidence if e.question == claim and e.cell.task in grid.record.tasks]
        yield from own if any(e.verdict != ABSENT for e in own) else [_evidence(number, "", "")]


def _evidence(claim: int, task: str, test: str, verdict: str = ABSENT, reason: str = "") -> Verdict:
    return Verdict(CLAIMS[claim], Cell(task, *[""] * 7), verdict, reason, test)


def _measured(evidence: Verdict, test: Verdict) -> Verdict:
    return replace(evidence, estimate=test.estimate, bounds=test.bounds, scope=test.scope)


def _cells(grid: Grid, task: str, mode: str = "none") -> list[Cell]:
    """Returns the CNN's cells, for those of the paper's occlusions that the study has."""
    papers = set(published("occlusion")["occlusion"])
    return [counterpart(grid, task, "cnn", o, mode) for o in grid.record.regions if o in papers]


def _mean(grid: Grid, pairs: list[tuple[Cell, Cell]]) -> Terms:
    pairs = [pair for pair in pairs if all(cell in grid.cells for cell in pair)]
    return [(c, sign / len(pairs)) for pair in pairs for c, sign in zip(pair, (1, -1), strict=True)]


def _restored(grid: Grid, task: str) -> dict[str, list[Cell]]:
    """Returns the restored cells by `train_on`. The paper's own comes first."""
    cells = _cells(grid, task, "specific")
    by_training = {t: [c._replace(train_on=t) for c in cells] for t in ("matched", "clean")}
    return {t: own for t, own in by_training.items() if any(c in grid.cells for c in own)}


def _differences(grid: Grid, task: str) -> Iterator[Verdict]:
    """Tests the differences that the claims expect to be positive."""
    sizes = [
        (counterpart(grid, task, "cnn", side + "A"), counterpart(grid, task, "cnn", side + "B"))
        for side in ("left", "right")
    ]
    pairs = {
        (1, "clean minus occluded"): [(clean(cell), cell) for cell in _cells(grid, task)],
        (2, "a quarter hidden minus a half hidden"): sizes,
    }
    restored = _restored(grid, task)
    for train_on, cells in restored.items():
        occluded = [(cell, unrestored(cell)) for cell in cells]
        pairs[5, f"restored minus occluded, {train_on} training"] = occluded
    for train_on, cells in list(restored.items())[:1]:
        general = [(cell, cell._replace(mode="general")) for cell in cells]
        pairs[6, f"specific minus general, {train_on} training"] = general
        for rival in ("knn", "forest"):
            name = of_kind(grid.record.backbones, rival)
            against = [(cell, cell._replace(backbone=name)) for cell in cells]
            pairs[7, f"CNN minus {rival}, restored, {train_on} training"] = against
    sums = {key: terms for key, found in pairs.items() if (terms := _mean(grid, found))}
    family = {Planned(key[1], terms[0][0], terms[1][0]): terms for key, terms in sums.items()}
    for (claim, name), test in zip(sums, run_family(grid, "", family) if sums else [], strict=True):
        said = test.verdict, test.reason
        if test.holds and test.gain < 0:
            said = CONTRADICTED, f"the opposite {test.verdict}"
        yield _measured(_evidence(claim, task, name, *said), test)
    yield from (_evidence(claim, task, name) for claim, name in pairs if (claim, name) not in sums)


def _recovery(grid: Grid, task: str, loss: Verdict) -> Iterator[Verdict]:
    for train_on, cells in list(_restored(grid, task).items())[:1]:
        terms = _mean(grid, [(cell, clean(cell)) for cell in cells])
        [test] = run_family(grid, "", {Planned(RECOVERED, cells[0], clean(cells[0])): terms})
        name = f"restored within {100 * grid.record.margin:g} points of clean, {train_on} training"
        said = HOLDS["cohort"] if test.holds else test.verdict, test.reason
        if test.holds and not loss.holds and loss.verdict != ABSENT:
            said = NOT_SHOWN, "it is within the margin, but there is no significant loss to recover"
        yield _measured(_evidence(5, task, name, *said), test)


def _most_important(grid: Grid) -> Iterator[Verdict]:
    regions = grid.record.regions
    for claim, task, name in _MOST_IMPORTANT:
        family = regions[name].family if name in regions else ""
        cells = [cell for cell in _cells(grid, task) if regions[cell.occlusion].family == family]
        if len(cells) < 2 or any(cell not in grid.cells for cell in cells):
            yield _evidence(claim, task, f"{name} costs most")
            continue
        found = rank(grid, cells, family)
        if found.cell.occlusion == name or found.verdict == NOT_TESTED:
            said = found.verdict, ""
        elif out := [scope for scope in SCOPES if name not in found.candidates[scope]]:
            said = CONTRADICTED, f"that another matters more {HOLDS[out[0]]}"
        else:
            said = NOT_SHOWN, f"it may be any of {', '.join(found.candidates['cohort'])}"
        yield _evidence(claim, task, f"{name} costs most of {found.detail}", *said)


def _trends(grid: Grid, task: str) -> Iterator[Verdict]:
    other, margin = of_kind(grid.record.backbones, "resnet18"), grid.record.margin
    cells = _cells(grid, task) + next(iter(_restored(grid, task).values()), [])
    every = [Planned(TREND, cell._replace(backbone=other), cell).terms for cell in cells]
    found = [grid.test(terms) for terms in every if all(cell in grid.cells for cell, _ in terms)]
    if found:
        tested = any(comparison and comparison.cohort for comparison in found)
        answer = stats.dependence(found, margin) if tested else NOT_TESTED
        name = f"effects on ResNet18 ({len(found)}) within {100 * margin:g} points of the CNN's"
        yield _evidence(8, task, name, _TRENDS.get(answer, answer))
