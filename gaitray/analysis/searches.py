"""Which settings mattered in a model's searches."""

import pandas as pd

from gaitray.search.space import Dimension

SETTING = "setting_"
_FEWEST = 10  # candidates
_MOST_CHOICES = 4  # a number with more values is taken for a range


def setting_importance(rows: pd.DataFrame) -> dict[str, float] | str:
    """Returns each setting's share of importance, or the reason why none can be given.

    `rows` are a model's candidates, with a column `search` that tells its searches apart.
    """
    scored = rows[rows["state"] != "failed"].groupby("search")["score"]
    if len(rows) < _FEWEST:
        return f"there are fewer than {_FEWEST} candidates"
    if not ((scored.max() - scored.min()) > 1e-6).any():
        return "the candidates' scores do not differ"
    if "above_chance" in rows and rows.loc[rows["chosen"], "above_chance"].mean() < 0.5:
        return "most searches found nothing clearly better than chance"
    from gaitray.search.proposals import importances

    given = rows.filter(regex=f"^{SETTING}").rename(columns=lambda c: c.removeprefix(SETTING))
    given, dimensions = given.dropna(axis=1, how="all"), {}
    for name, values in given.items():
        # A number enters by its rank, so that the scale on which it was searched does not matter.
        if pd.api.types.is_numeric_dtype(values) and values.nunique() > _MOST_CHOICES:
            given[name], dimensions[name] = values.rank(pct=True), Dimension(low=0.0, high=1.0)
        else:
            given[name] = pd.factorize(values, use_na_sentinel=False)[0]
            dimensions[name] = Dimension(choices=tuple(range(given[name].max() + 1)))
    return importances(dimensions, list(zip(given.to_dict("records"), _places(rows), strict=True)))


def _places(rows: pd.DataFrame) -> pd.Series:
    """Ranks each candidate within its own search, from 0 to 1."""
    # Scores at different rungs do not compare, so whichever lasted longer places higher.
    lasted = rows.get("reached", rows["budget"]).where(rows["state"] != "failed", -1)
    merit = rows["score"].where(rows["state"] == "complete", rows.get("signal", rows["score"]))
    order = rows.assign(lasted=lasted, merit=merit).groupby(["lasted", "merit"], dropna=False)
    return order.ngroup().groupby(rows["search"]).rank(pct=True)
