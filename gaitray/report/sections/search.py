"""The hyperparameter searches: history, what mattered, what was chosen, and whether it helped."""

from typing import Any

import numpy as np
import pandas as pd

from gaitray.analysis import Analysis
from gaitray.analysis.questions import TUNED
from gaitray.cell import Cell
from gaitray.report.content import Figure, Row, Section, Table
from gaitray.report.figures import series_style
from gaitray.report.sections.effects import comparison_tables
from gaitray.report.wording import Number, counted, listed, percent

_SETTING = "setting_"
_SEARCH = ["scope", "repeat", "fold"]  # with the model, these name one search
_LEAST_FOR_IMPORTANCE = 10  # candidates
_BINS = 4  # a number with more values is grouped by quartile
_STATES = {"complete": ("o", "0.45"), "pruned": ("_", "0.65"), "failed": ("x", "#d55e00")}


def section(study: Analysis) -> Section:
    made = Section("Hyperparameter search")
    candidates = study.results.candidates
    if not candidates.empty:
        sites = candidates[["model", "scope", "protocol"]].to_numpy()
        names = [_name(study, model, str(scope), protocol) for model, scope, protocol in sites]
        for name, rows in candidates.groupby(np.array(names), sort=False):
            rows = rows.assign(search=rows.groupby(_SEARCH, dropna=False).ngroup())
            made.blocks += [_history(name, rows), *_settings(name, rows)]
    made.blocks += comparison_tables(study, TUNED)
    return made


def _name(study: Analysis, model: str, scope: str, protocol: str) -> str:
    """A restorer's searches for each occlusion go together, as do those for each gallery."""
    if model not in study.record.backbones:
        return study.topic(Cell(model, "", protocol=protocol))
    task = scope if scope in study.record.tasks else next(iter(study.record.tasks))
    return f"{model}, {study.topic(Cell(task, model, protocol=protocol))}"


def importance(values: pd.Series, place: pd.Series) -> float:
    """The share of the variance in `place` that one setting explains, beyond what chance would."""
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > _BINS:
        values = np.ceil(values.rank(pct=True) * _BINS)
    groups = place.groupby(pd.factorize(values)[0])
    spare = len(place) - groups.ngroups
    if not (spare and place.var()):
        return 0.0
    unexplained = ((place - groups.transform("mean")) ** 2).sum() / spare
    return max(1 - unexplained / place.var(), 0.0)


def _places(rows: pd.DataFrame) -> pd.Series:
    """Each candidate's rank within its own search, from 0 to 1."""
    # Scores at different budgets do not compare, so whichever lasted longer places higher.
    merit = rows.assign(lasted=rows["budget"].where(rows["state"] != "failed", -1))
    order = merit.groupby(["lasted", "score"], dropna=False).ngroup()
    return order.groupby(rows["search"]).rank(pct=True)


def _settings(name: str, rows: pd.DataFrame) -> list[Table]:
    settings = rows.filter(regex=f"^{_SETTING}").dropna(axis=1, how="all")
    if settings.empty:
        return []
    place, enough = _places(rows), len(rows) >= _LEAST_FOR_IMPORTANCE
    shares = {column: importance(settings[column], place) for column in settings if enough}
    table: list[Row] = [
        [
            column.removeprefix(_SETTING),
            percent(shares[column]) if shares else Number("too few candidates"),
            _spread(settings[column]),
            _spread(settings.loc[rows["chosen"], column]),
        ]
        for column in sorted(settings.columns, key=lambda column: -shares.get(column, 0))
    ]
    note = (
        "Importance is a rough guide: how much of the candidates' placing a setting explains "
        "alone. Choices that scatter among splits mean that none is clearly best."
    )
    header = ["setting", "importance, %", "tried", "chosen among splits"]
    return [Table(f"Settings searched: {name}", header, table, note)]


def _spread(values: pd.Series) -> str:
    """An unset value is the model's own choice, or a setting that did not apply."""
    counts = values.value_counts()
    if not pd.api.types.is_any_real_numeric_dtype(values):
        parts = [f"{value} ({count})" for value, count in counts.items()]
    elif len(counts) > _BINS:
        low, middle, high = map(_number, values.quantile([0, 0.5, 1]))
        parts = [f"{low} to {high}, median {middle}"]
    else:
        parts = [f"{_number(value)} ({count})" for value, count in counts.items()]
    unset = values.isna().sum()
    return listed(parts + [f"unset ({unset})"] * bool(unset))


def _number(value: Any) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _history(name: str, rows: pd.DataFrame) -> Figure:
    def draw(canvas: Any) -> None:
        axes = canvas.add_subplot(xlabel="candidate", ylabel="inner score")
        axes.locator_params("x", integer=True)
        scores = rows["score"].replace([np.inf, -np.inf], np.nan)
        for state, members in rows.groupby("state"):
            marker, colour = _STATES[state]
            heights = scores[members.index].fillna(scores.min())
            axes.scatter(members["number"], heights, s=12, marker=marker, c=colour, label=state)
        complete = rows[rows["state"] == "complete"]
        if not complete.empty:
            best = complete.pivot(index="number", columns="search", values="score").cummax().ffill()
            line = {"color": series_style(0)["color"], "drawstyle": "steps-post"}
            axes.plot(best, alpha=0.25, linewidth=0.7, **line)
            axes.plot(best.mean(axis=1), linewidth=2, label="best so far", **line)
        canvas.legend(loc="outside upper center", ncols=4)

    note = (
        f"{counted(len(rows), 'candidate')}; a thin line for each search, and their mean. The "
        "first candidate is the default, and failures are drawn lowest. Inner scores flatter the "
        "winner: only the test against the default says whether tuning helped."
    )
    return Figure(f"Search history: {name}", (5.5, 3), draw, note)
