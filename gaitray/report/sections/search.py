"""The hyperparameter searches: history, what mattered, what was chosen, and whether it helped."""

from typing import Any

import numpy as np
import pandas as pd

from gaitray.report.content import Figure, Row, Section, Table
from gaitray.report.figures import series_style
from gaitray.report.grid import Grid, grouped
from gaitray.report.outcomes import Outcome
from gaitray.report.questions import TUNED
from gaitray.report.sections.effects import comparison_table
from gaitray.report.wording import Number, counted, listed, percent, topic
from gaitray.study.record import IDENTITY, Cell

_SETTING = "setting_"
_SEARCH = ["scope", "repeat", "fold"]  # with the model, these name one search
_LEAST_FOR_IMPORTANCE = 10  # candidates
_STATES = {"complete": ("o", "0.45"), "pruned": ("_", "0.65"), "failed": ("x", "#d55e00")}


def section(grid: Grid, outcomes: list[Outcome]) -> Section:
    made = Section("Hyperparameter search")
    candidates = grid.results.candidates
    if not candidates.empty:
        sites = candidates[["model", "scope", "protocol"]].to_numpy()
        names = [_name(grid, model, str(scope), protocol) for model, scope, protocol in sites]
        for name, rows in candidates.groupby(np.array(names), sort=False):
            rows = rows.assign(search=rows.groupby(_SEARCH, dropna=False).ngroup())
            made.blocks += [_history(name, rows), *_settings(name, rows)]
    tuned = [outcome for outcome in outcomes if outcome.planned.question == TUNED]
    made.blocks += map(comparison_table, grouped(tuned, lambda o: topic(o.planned.a)).values())
    return made


def _name(grid: Grid, model: str, scope: str, protocol: str) -> str:
    """A restorer's searches for each occlusion go together, as do those for each gallery."""
    if model not in grid.record.backbones:
        return topic(Cell(model, "", protocol=protocol))
    task = IDENTITY if IDENTITY in grid.record.classes else scope
    return f"{model}, {topic(Cell(task, model, protocol=protocol))}"


def importance(settings: pd.DataFrame, rows: pd.DataFrame) -> dict[str, float]:
    """Each setting's share in a forest that predicts a candidate's place in its own search."""
    from sklearn.ensemble import RandomForestRegressor

    # Scores at different budgets do not compare, so whichever lasted longer places higher.
    merit = rows.assign(lasted=rows["budget"].where(rows["state"] != "failed", -1))
    merit["order"] = merit.groupby(["lasted", "score"], dropna=False).ngroup()
    place = merit.groupby("search")["order"].rank(pct=True)
    codes = settings.apply(lambda column: pd.factorize(column, sort=True)[0])
    forest = RandomForestRegressor(50, min_samples_leaf=3, random_state=0).fit(codes.values, place)
    return dict(zip(settings.columns, forest.feature_importances_, strict=True))


def _settings(name: str, rows: pd.DataFrame) -> list[Table]:
    settings = rows.filter(regex=f"^{_SETTING}").dropna(axis=1, how="all")
    if settings.empty:
        return []
    shares = importance(settings, rows) if len(rows) >= _LEAST_FOR_IMPORTANCE else {}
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
        "Importance is a rough guide: a setting's share in a random forest that predicts how "
        "each candidate placed. Choices that scatter among splits mean that none is clearly best."
    )
    header = ["setting", "importance, %", "tried", "chosen among splits"]
    return [Table(f"Settings searched: {name}", header, table, note)]


def _spread(values: pd.Series) -> str:
    counts = values.value_counts()
    if pd.api.types.is_float_dtype(values) or pd.api.types.is_integer_dtype(values):
        if len(counts) > 4:
            return f"{values.min():.3g} to {values.max():.3g}, median {values.median():.3g}"
        counts.index = counts.index.map("{:.3g}".format)
    return listed([f"{value} ({count})" for value, count in counts.items()]) or "unused"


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
