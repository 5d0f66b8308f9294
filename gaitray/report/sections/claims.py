"""A verdict on each of the occlusion paper's eight claims, for this study's data."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gaitray import stats
from gaitray.cell import Cell
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.counterparts import counterpart, of_kind, published
from gaitray.report.grid import Grid, Terms, clean, unrestored
from gaitray.report.outcomes import Outcome, run_family
from gaitray.report.questions import TREND, Planned
from gaitray.report.sections.regions import ranking
from gaitray.report.wording import Number, counted, listed, points
from gaitray.stats.comparison import HOLDS, NOT_SHOWN, NOT_TESTED, SCOPES

CLAIMS = {
    1: "Occlusion lowers accuracy",
    2: "Larger occlusions lower it more",
    3: "The shoulder, and topB, matter most for age",
    4: "The head matters most for gender",
    5: "Restoration recovers accuracy",
    6: "Specific restorers beat general ones",
    7: "The CNN beats KNN and the forest",
    8: "The trends hold across architectures",
}
ABSENT = "not in this study"
CONTRADICTED = "contradicted"
_MOST_IMPORTANT = [(3, "age", "shoulder"), (3, "age", "topB"), (4, "gender", "head")]
_TRENDS = {
    "independent": HOLDS["cohort"],
    "dependent": CONTRADICTED,
    "inconclusive": "inconclusive",
}


class Evidence(NamedTuple):
    claim: int
    task: str
    test: str
    effect: Number = Number("")
    verdict: str = ABSENT


def section(grid: Grid, outcomes: list[Outcome]) -> Section:
    made = Section("The occlusion paper's claims")
    if grid.record.paper != "occlusion":
        return made
    evidence = list(_most_important(grid))
    for task in ("gender", "age"):
        differences = list(_differences(grid, task))
        loss = next(found for found in differences if found.claim == 1)
        evidence += [*differences, *_recovery(grid, task, loss), *_trends(grid, task)]
    tasks = {cell.task for cell in grid.cells}
    rows: list[Row] = []
    for number, claim in CLAIMS.items():
        own = [found for found in evidence if found.claim == number and found.task in tasks]
        if all(found.verdict == ABSENT for found in own):
            own = [Evidence(number, "", "")]
        rows += [[f"{number}. {claim}", *found[1:]] for found in own]
        verdicts = Counter(found.verdict.partition(":")[0] for found in own)
        tally = [v + f" ({n} of {len(own)} tests)" * (n < len(own)) for v, n in verdicts.items()]
        made.findings.append(Finding(made.title, f"{claim}: {'; '.join(tally)}."))
    note = (
        "For the CNN, split by subject; the data differ from the paper's. A difference is the mean "
        "over the occlusions that the study has, with Holm's correction among a task's differences."
    )
    header = ["claim", "task", "test", "difference, points", "verdict"]
    made.blocks.append(Table("The paper's claims on these data", header, rows, note))
    return made


def _cells(grid: Grid, task: str, mode: str = "none") -> list[Cell]:
    """The CNN's, for those of the paper's occlusions that the study has."""
    papers = set(published("occlusion")["occlusion"])
    names = [name for name in grid.record.regions if name in papers]
    return [counterpart(grid, task, "cnn", name, mode) for name in names]


def _mean(grid: Grid, pairs: list[tuple[Cell, Cell]]) -> Terms:
    pairs = [pair for pair in pairs if all(cell in grid.cells for cell in pair)]
    return [(c, sign / len(pairs)) for pair in pairs for c, sign in zip(pair, (1, -1), strict=True)]


def _restored(grid: Grid, task: str) -> dict[str, list[Cell]]:
    """By `train_on`, for those that the study has: the paper's own comes first."""
    cells = _cells(grid, task, "specific")
    by_training = {t: [c._replace(train_on=t) for c in cells] for t in ("matched", "clean")}
    return {t: own for t, own in by_training.items() if any(c in grid.cells for c in own)}


def _differences(grid: Grid, task: str) -> Iterator[Evidence]:
    """Each is written so that the claim expects it to be positive."""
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
        pairs[5, f"restored minus occluded, {train_on} training"] = [
            (c, unrestored(c)) for c in cells
        ]
    for train_on, cells in list(restored.items())[:1]:
        general = [(cell, cell._replace(mode="general")) for cell in cells]
        pairs[6, f"specific minus general, {train_on} training"] = general
        for rival in ("knn", "forest"):
            name = of_kind(grid.record.backbones, rival)
            against = [(cell, cell._replace(backbone=name)) for cell in cells]
            pairs[7, f"CNN minus {rival}, restored, {train_on} training"] = against
    family = {key: terms for key, found in pairs.items() if (terms := _mean(grid, found))}
    for (claim, test), tested in zip(family, run_family(grid, list(family.values())), strict=True):
        verdict = tested.explained
        if tested.shown and (tested.estimate or 0) < 0:
            verdict = f"{CONTRADICTED}: the opposite {verdict}"
        yield Evidence(claim, task, test, points(tested.estimate, tested.interval), verdict)
    yield from (Evidence(claim, task, test) for claim, test in pairs if (claim, test) not in family)


def _recovery(grid: Grid, task: str, loss: Evidence) -> Iterator[Evidence]:
    margin = grid.record.margin
    for train_on, cells in list(_restored(grid, task).items())[:1]:
        [tested] = run_family(grid, [_mean(grid, [(c, clean(c)) for c in cells])], margin)
        test = f"restored within {100 * margin:g} points of clean, {train_on} training"
        verdict = HOLDS["cohort"] if tested.shown else tested.explained
        if tested.shown and loss.verdict not in (*HOLDS.values(), ABSENT):
            verdict = f"{NOT_SHOWN}: it is within the margin, but no loss to recover is shown"
        yield Evidence(5, task, test, points(tested.estimate, tested.interval), verdict)


def _most_important(grid: Grid) -> Iterator[Evidence]:
    regions = grid.record.regions
    for claim, task, name in _MOST_IMPORTANT:
        family = regions[name].family if name in regions else None
        cells = [cell for cell in _cells(grid, task) if regions[cell.occlusion].family == family]
        if len(cells) < 2 or any(cell not in grid.cells for cell in cells):
            yield Evidence(claim, task, f"{name} costs most")
            continue
        found = ranking(grid, cells)
        candidates = found.worst["cohort"].candidates
        if found.named == name or not found.tested:
            verdict = found.verdict
        elif out := [scope for scope in SCOPES if name not in found.worst[scope].candidates]:
            verdict = f"{CONTRADICTED}: that another matters more {HOLDS[out[0]]}"
        else:
            verdict = f"{NOT_SHOWN}: the candidates are {listed(candidates, 9)}"
        test = f"{name} costs most of {len(cells)} {family} regions"
        yield Evidence(claim, task, test, Number(""), verdict)


def _trends(grid: Grid, task: str) -> Iterator[Evidence]:
    other = of_kind(grid.record.backbones, "resnet18")
    cells = _cells(grid, task) + next(iter(_restored(grid, task).values()), [])
    every = [Planned(TREND, cell._replace(backbone=other), cell).terms for cell in cells]
    found = [grid.test(terms) for terms in every if all(cell in grid.cells for cell, _ in terms)]
    if found:
        tested = any(comparison and comparison.cohort for comparison in found)
        verdict = _TRENDS[stats.dependence(found, grid.record.margin)] if tested else NOT_TESTED
        margin = 100 * grid.record.margin
        test = f"{counted(len(found), 'effect')} on ResNet18 within {margin:g} points of the CNN's"
        yield Evidence(8, task, test, Number(""), verdict)
