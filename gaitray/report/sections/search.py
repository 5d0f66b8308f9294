"""The hyperparameter searches: history, what mattered, what was chosen, and whether it helped."""

from typing import Any

import numpy as np
import pandas as pd

from gaitray.analysis import Analysis
from gaitray.analysis.questions import TUNED
from gaitray.analysis.searches import SETTING, setting_importance
from gaitray.cell import Cell
from gaitray.report.content import Figure, Row, Section, Table
from gaitray.report.figures import series_style
from gaitray.report.sections.effects import comparison_tables
from gaitray.report.units import Number
from gaitray.report.wording import counted, listed, percent

_SEARCH = ["scope", "repeat", "fold"]  # with the model, these name one search
_MOST_LISTED = 4  # of a number with more values, the range is given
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


def _settings(name: str, rows: pd.DataFrame) -> list[Table]:
    settings = rows.filter(regex=f"^{SETTING}").dropna(axis=1, how="all")
    settings = settings.rename(columns=lambda column: column.removeprefix(SETTING))
    if settings.empty:
        return []
    found = setting_importance(rows)
    shares = {} if isinstance(found, str) else found
    table: list[Row] = [
        [
            setting,
            percent(shares.get(setting, 0)) if shares else Number("withheld"),
            _spread(settings[setting]),
            _spread(settings.loc[rows["chosen"], setting]),
        ]
        for setting in sorted(settings.columns, key=lambda setting: -shares.get(setting, 0))
    ]
    note = (
        f"Importance is withheld: {found}."
        if isinstance(found, str)
        else "Importance is Optuna's PED-ANOVA: a rough guide to what sets the best quarter apart."
    )
    chosen = rows.loc[rows["chosen"], "number"]
    note += (
        f" The study's own settings were kept in {(chosen == 0).sum()} of {len(chosen)} searches, "
        "since no candidate was clearly better."
    ) * bool((chosen == 0).any())
    header = ["setting", "importance, %", "tried", "chosen among splits"]
    return [Table(f"Settings searched: {name}", header, table, note)]


def _spread(values: pd.Series) -> str:
    """An unset value is the model's own choice, or a setting that did not apply."""
    counts = values.value_counts()
    if not pd.api.types.is_any_real_numeric_dtype(values):
        parts = [f"{value} ({count})" for value, count in counts.items()]
    elif len(counts) > _MOST_LISTED:
        low, middle, high = map(_number, values.quantile([0, 0.5, 1]))
        parts = [f"{low} to {high}, median {middle}"]
    else:
        parts = [f"{_number(value)} ({count})" for value, count in counts.items()]
    unset = values.isna().sum()
    return listed(parts + [f"unset ({unset})"] * bool(unset))


def _number(value: Any) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _history(name: str, rows: pd.DataFrame) -> Figure:
    metric = rows["metric"].iloc[0] if "metric" in rows else "score"  # format 1 lacks it
    label = "inner " + metric.replace("_", " ").replace("mae", "MAE").replace("psnr", "PSNR")
    cost = rows["budget"].groupby(rows["search"]).cumsum()

    def draw(canvas: Any) -> None:
        axes = canvas.add_subplot(xlabel="cost so far, in full trainings", ylabel=label)
        scores = rows["score"].replace([np.inf, -np.inf], np.nan)
        for state, members in rows.groupby("state"):
            marker, colour = _STATES[state]
            heights = scores[members.index].fillna(scores.min())
            axes.scatter(cost[members.index], heights, s=12, marker=marker, c=colour, label=state)
        complete = rows.assign(cost=cost)[rows["state"] == "complete"]
        if not complete.empty:
            best = complete.pivot_table("score", "cost", "search", "max").cummax().ffill()
            line = {"color": series_style(0)["color"], "drawstyle": "steps-post"}
            axes.plot(best, alpha=0.25, linewidth=0.7, **line)
            axes.plot(best.dropna().mean(axis=1), linewidth=2, label="best so far", **line)
        canvas.legend(loc="outside upper center", ncols=4)

    note = (
        f"The best score against cost, for {counted(len(rows), 'candidate')}: a thin line for each "
        "search, and their mean. The first candidate is the default, and failures are drawn "
        "lowest. Inner scores flatter the winner: only the test against the default says whether "
        "tuning helped."
    )
    return Figure(f"Search history: {name}", (5.5, 3), draw, note)
