"""Every cell's score, with its interval and the baseline."""

from gaitray.analysis import NOT_SHOWN, Analysis
from gaitray.analysis.grid import distinct, grouped
from gaitray.cell import Cell
from gaitray.report import wording
from gaitray.report.content import Finding, Row, Section, Table
from gaitray.report.units import Number, unit_of
from gaitray.report.wording import heading, restorer


def section(study: Analysis) -> Section:
    cells = [cell for cell in study.cells if not study.is_sliding(cell)]
    groups = grouped(cells, lambda cell: _title(study, cell)).values()
    title = " and ".join(distinct(unit_of(study, cell).quantity for cell in study.cells))
    made = Section(title.capitalize(), [_table(study, group) for group in groups])
    for name, group in grouped(study.baselines, study.topic).items():
        train_on = min((cell.train_on for cell in group), key=lambda name: name != "clean")
        alike = grouped((c for c in group if c.train_on == train_on), lambda cell: cell.subset)
        made.findings += [_clean(study, probes) for probes in alike.values()]
        if (first := study.baselines[group[0]]).reason:
            made.findings.append(Finding(name, f"Nothing is tested here: {first.reason}.", True))
        elif once := [cell for cell in group if study.arms[cell].incomparable]:
            names = wording.listed(distinct(cell.backbone for cell in once))
            text = f"No difference is tested for {names}: {study.arms[once[0]].incomparable}."
            made.findings.append(Finding(name, text, True))
    return made


def entry(study: Analysis, cell: Cell) -> Number:
    """Writes the cell's score with its interval, or what stands in its way."""
    if cell not in study.cells:
        return Number("")
    if cell not in study.arms:
        failed = any(study.states[part].state == "failed" for part in study.cells[cell])
        return Number("failed" if failed else "waiting")
    number = unit_of(study, cell).entry(study.arms[cell].accuracy, study.bounds(cell))
    return Number(f"{number.text} so far") if study.incomplete([cell]) else number


def _title(study: Analysis, cell: Cell) -> str:
    symbol = unit_of(study, cell).symbol
    metric = study.metric_name(cell).capitalize() + f" ({symbol})" * bool(symbol)
    return f"{metric}: {heading(study, cell._replace(subset='all'))}"


def _table(study: Analysis, cells: list[Cell]) -> Table:
    """Sets backbones side by side; or probe sets, as identification papers do."""
    first, task = cells[0], study.task(cells[0])
    across = "subset" if task.ranks else "backbone"
    columns = distinct(getattr(cell, across) for cell in cells)
    order = ["clean", *study.record.regions]
    lines = distinct(cell._replace(**{across: ""}) for cell in cells)
    lines.sort(key=lambda cell: order.index(cell.occlusion))
    names = {
        "backbone": [cell.backbone for cell in lines],
        "occlusion": [cell.occlusion for cell in lines],
        "restorer": [restorer(cell) for cell in lines],
    }
    names = {name: texts for name, texts in names.items() if set(texts) - {"", "none"}}
    rows: list[Row] = [
        [*texts, *(entry(study, cell._replace(**{across: name})) for name in columns)]
        for cell, *texts in zip(lines, *names.values(), strict=True)
    ]
    note = ""
    if done := {getattr(c, across): c for c in cells if not study.incomplete([c])}:
        arm, unit = study.arms[next(iter(done.values()))], unit_of(study, first)
        guesses = [
            unit.entry(study.baseline(done[n])) if n in done else Number("") for n in columns
        ]
        rows.insert(0, ["constant guess", *[""] * (len(names) - 1), *guesses])
        note = f"In brackets: the approximate {wording.level(study.record.alpha, arm.scope)}."
        note += f" The constant guess always names {task.baseline_name}."
        note += " Lower is better." * (task.better < 0)
        note = f"No intervals: {arm.refusal}." if arm.refusal else note
    if study.is_leaky(first):
        note += " Its test subjects were also trained on, so these figures may be far too high."
    note += " A column is a probe set, with its views pooled." * (across == "subset")
    return Table(_title(study, first), [*names, *columns], rows, note, folded=len(columns) > 16)


def _clean(study: Analysis, cells: list[Cell]) -> Finding:
    task = study.task(cells[0])
    best, *rest = sorted(cells, key=lambda cell: -task.better * study.arms[cell].accuracy)
    found, unit = study.baselines[best], unit_of(study, best)
    text = f"On clean images{wording.aside(best)}, {best.backbone} "
    score, metric = unit.score(found.estimate or 0), study.metric_name(best)
    text += f"reaches {score} {metric}" if task.better > 0 else f"has a {metric} of {score}"
    if bounds := found.bounds:
        level = wording.level(study.record.alpha, found.scope)
        text += f" ({level}: {unit.plain(bounds[0])} to {unit.plain(bounds[1])})"
    if rest:
        scores = [f"{cell.backbone} {unit.score(study.arms[cell].accuracy)}" for cell in rest]
        text += f"; {wording.listed(scores, most=4)}"
    text += f". Always naming {task.baseline_name} {unit.verb} {unit.score(study.baseline(best))}"
    text += f"; {best.backbone} is not significantly better" * (found.verdict == NOT_SHOWN)
    return Finding(study.topic(best), text + ".", True, [found])
