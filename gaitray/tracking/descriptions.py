"""The descriptions of runs, in Markdown. Their numbers have the units of the metrics."""

import re
from typing import Any, NamedTuple

from gaitray.analysis.wording import GENERATED, said
from gaitray.cell import Cell
from gaitray.display import duration
from gaitray.results.record import Record
from gaitray.results.training import Training
from gaitray.tracking.run import PARTIAL
from gaitray.tracking.views import VIEWS, link

Row = dict[str, Any]

_MOST_TESTS = 12
_LONGEST_TEXT = 4000  # characters, so that a user's own note fits beside it


class TrainedModel(NamedTuple):
    """A model that a cell's predictions come from."""

    name: str
    address: str  # of its run, within the UI
    training: Training | None
    finished: bool
    is_classifier: bool


def joined(record: Record, paragraphs: list[str]) -> str:
    return "\n\n".join(paragraphs + [GENERATED] * record.generated)


def score(
    record: Record,
    tested: str,
    metrics: dict[str, float],
    splits: tuple[int, int],
    reason: str,
    leaky: bool,
) -> list[str]:
    """Says how a cell scored on the metric `tested`, or how far it has come."""
    name, (done, total) = tested.replace("_", " "), splits
    lines = [f"**Failed:** {plain(reason)}"] if reason else []
    if tested in metrics:
        text = f"**{name} {metrics[tested]:.3f}**"
        if "low" in metrics:
            text += f", {100 * (1 - record.alpha):g}% interval"
            text += f" {metrics['low']:.3f} to {metrics['high']:.3f}"
        lines.append(f"{text}, over {total} split{'s' * (total != 1)}.")
    else:
        so_far = f", with {name} {metrics[PARTIAL + tested]:.3f} so far" if tested else ""
        lines.append(f"{done} of {total} splits are done{so_far}.")
    return lines + ["Its splits put a subject on both sides, so the score is inflated."] * leaky


def verdicts(tests: list[Row], others: list[Row], pooled: bool) -> list[str]:
    """Lists a cell's rows of comparisons.csv and of verdicts.csv."""
    lines = [f"- {plain(row['question'])}: **{_verdict(row)}**" for row in others]
    for row in tests[:_MOST_TESTS]:
        other = ", ".join(f"{axis}={plain(value)}" for axis, value in differences(row))
        lines.append(
            f"- {plain(row['question'])} ({other}): {row['estimate']:+.3f}, **{_verdict(row)}**"
        )
    if len(tests) > _MOST_TESTS:
        lines.append(f"- {len(tests) - _MOST_TESTS} more are in `comparisons.csv`.")
    heading = f"Verdicts{' on all views together' * pooled}, each this cell minus the other:"
    return [heading, "\n".join(lines)] if lines else []


def differences(test: Row) -> list[tuple[str, str]]:
    """Returns the axes on which a comparison's other cell differs, with its values."""
    pairs = ((axis, test[f"{axis}_a"], test[f"{axis}_b"]) for axis in Cell._fields)
    return [(axis, other) for axis, own, other in pairs if own != other]


def models(trained: list[TrainedModel]) -> list[str]:
    lines = []
    for model in trained:
        text, found = f"Model: [{plain(model.name)}]({model.address})", model.training
        if found and model.finished:
            text += f", fitted in {_seconds(found.fit_seconds)}"
            if loss := found.curves.get("loss"):
                text += f". Its loss went from {loss[0][1]:.3g} to {loss[-1][1]:.3g}"
                text += f": see the [training curve]({model.address}/model-metrics)"
        lines.append(f"{text}.")
    return lines


def training(found: Training | None) -> list[str]:
    if not found:
        return ["No fit of it has ended yet."]
    text = f"{found.splits} fit{'s' * (found.splits != 1)} took {_seconds(found.fit_seconds)}"
    return [f"{text} in all.{' Each curve is their mean.' * bool(found.curves)}"]


def study(record: Record, experiment: str, summary: str, running: bool) -> str:
    views = ", ".join(f"[{name}]({link(experiment, name)})" for name in VIEWS)
    if running:
        return joined(record, [f"Views: {views}.", "Its findings come when the sweep ends."])
    lines = summary[:_LONGEST_TEXT].replace("```", "'''").splitlines()
    where = "The report, tables and figures are under **Artifacts**."
    return "\n".join([f"Views: {views}. {where}", "", "```", *lines, "```"])


def plain(text: str) -> str:
    """Keeps a user's text from being read as Markdown or HTML."""
    special = r"[<>&\[\]*`|~\\$]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, lambda found: f"&#{ord(found[0])};", " ".join(text.split())[:300])


def _verdict(row: Row) -> str:
    reason = f": {row['reason']}" if isinstance(row["reason"], str) else ""
    return plain(said(row["verdict"]) + reason)


def _seconds(seconds: float) -> str:
    return f"{seconds:.2g} s" if seconds < 10 else duration(seconds)
