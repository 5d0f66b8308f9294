"""How a logged run must change. What a user wrote on it stays as it is."""

import json
import re
import time
import zlib
from collections.abc import Mapping
from typing import Any

from gaitray.cell import Cell
from gaitray.tracking.run import (
    DIGEST,
    FINISHED,
    FOLDER,
    KEY,
    KILLED,
    NOTE,
    RUNNING,
    SCHEDULED,
    WRITTEN,
    Change,
    Logged,
    Run,
    key_of,
)

FORMER = "former-"  # before the kind of a run that the study no longer has
ORIGIN = "mlflow.gaitray.origin"
_LONGEST = 5000  # characters of a tag or param. MLflow cuts them a little further on
_LONGEST_NOTE = 8000
_NO_LONGER = "The study no longer has this run. Its numbers are as they last were."
# What format 1 logged, which kept no account of it.
_FORMAT_1_TAGS = ("kind", "data", "reason", "leaky", "state", "chosen", "gaitray.digest")
_FORMAT_1_METRICS = {
    "cell": "accuracy balanced_accuracy low high rank1 rank5 psnr ssim psnr_hidden "
    "split_accuracy split_balanced_accuracy views_pooled",
    "search": "score budget",
}


def now() -> int:
    return int(1000 * time.time())


def key_of_logged(logged: Logged) -> str:
    """Returns the key of the `Run` that it stands for, even if format 1 logged it."""
    if KEY in logged.tags:
        return logged.tags[KEY]
    kind = logged.tags.get("kind", "")
    names = {"cell": Cell._fields, "study": ()}.get(kind, logged.params)
    return key_of(kind, {name: logged.params.get(name, "") for name in names})


def revise(run: Run, owner: str, rewritable: bool, logged: Logged) -> Change:
    """Makes `logged` show `run`. Settings are params only if the tracker can rewrite those."""
    written = _written(logged)
    params = _cut(run.params | (run.settings if rewritable else {}))
    tags = {"kind": run.kind} | run.tags | ({} if rewritable else run.settings)
    dropped = sorted({*written["params"], *run.settings} & logged.params.keys() - params.keys())
    if not rewritable:
        outdated = [name for name in dropped if run.settings.get(name) != logged.params[name]]
        tags |= {"outdated_params": ", ".join(outdated)} if outdated else {}
    curves = {name: [(0, value)] for name, value in run.metrics.items()} | run.curves
    groups = {*written["metrics"], *map(_group, curves)}
    start, end = (int(1000 * moment) for moment in run.span) if run.span else (None, None)
    if run.status in (SCHEDULED, RUNNING):
        end = None
    elif end is None and logged.status != run.status:
        end = now()
    change = Change(status=run.status, name=run.name[:250], start=start, end=end)
    change.params |= dict.fromkeys(dropped) | dict(params.items() - logged.params.items())
    change.metrics |= {name: None for name in logged.metrics if _group(name) in groups} | curves
    for name in run.metrics.keys() & logged.metrics:
        if logged.metrics[name][:2] == (run.metrics[name], 0):
            del change.metrics[name]
    written |= {"metrics": sorted(groups), "params": [*params, *(() if rewritable else dropped)]}
    own = {FOLDER: owner, KEY: run.key, DIGEST: run.digest, ORIGIN: run.origin or None}
    return _with_tags(change, logged, written, _cut(tags), run.description, own)


def retire(logged: Logged) -> Change:
    """Takes a run out of the study's views. It keeps its numbers, notes and id."""
    written = _written(logged)
    tags = {name: logged.tags[name] for name in written["tags"].keys() & logged.tags}
    tags["kind"] = FORMER + tags.get("kind", "").removeprefix(FORMER)
    tags = {name: value for name, value in tags.items() if _is_ours(name, logged, written)}
    stopped = logged.status in (SCHEDULED, RUNNING)
    change = Change(status=KILLED if stopped else logged.status or FINISHED)
    own = {KEY: key_of_logged(logged), DIGEST: FORMER}
    return _with_tags(change, logged, written, tags, _NO_LONGER, own)


def _with_tags(
    change: Change,
    logged: Logged,
    written: dict[str, Any],
    tags: dict[str, str],
    description: str,
    own: Mapping[str, str | None],
) -> Change:
    """Adds the tags and the description, with an account of which text is gaitray's."""
    wanted: dict[str, str | None] = dict.fromkeys(written["tags"]) | tags
    wanted = {name: value for name, value in wanted.items() if _is_ours(name, logged, written)}
    wanted[NOTE] = _note(logged.tags.get(NOTE, ""), written["lines"], description) or None
    account = written | {
        "tags": {name: _checksum(value) for name, value in tags.items()},
        "lines": [_checksum(line) for line in description.splitlines() if line],
    }
    wanted |= {**own, WRITTEN: json.dumps(account, separators=(",", ":"))}
    change.tags = {name: text for name, text in wanted.items() if logged.tags.get(name) != text}
    return change


def _is_ours(name: str, logged: Logged, written: dict[str, Any]) -> bool:
    return name not in logged.tags or _checksum(logged.tags[name]) == written["tags"].get(name)


def _note(held: str, checksums: list[int], description: str) -> str:
    """Replaces gaitray's lines of a note. One that has none of them is left alone."""
    lines = held.splitlines()
    ours = [n for n, line in enumerate(lines) if line and _checksum(line) in checksums]
    if not ours:
        return held or description
    between = [lines[n] for n in range(ours[0], ours[-1]) if lines[n] and n not in ours]
    before, after = lines[: ours[0]], between + lines[ours[-1] + 1 :]
    whole = "\n".join([*before, description, *after])
    return whole if len(whole) <= _LONGEST_NOTE else "\n".join(before + after)


def _written(logged: Logged) -> dict[str, Any]:
    """Returns the account of what gaitray last wrote to a run."""
    if WRITTEN in logged.tags:
        return json.loads(logged.tags[WRITTEN])
    tags = {name: _checksum(logged.tags[name]) for name in _FORMAT_1_TAGS if name in logged.tags}
    tests = [_group(name) for name in logged.metrics if re.fullmatch(".+/.+/estimate", name)]
    return {
        "tags": tags,
        "lines": [],
        "params": [name for name in logged.params if name.startswith(("backbone.", "method."))],
        "metrics": _FORMAT_1_METRICS.get(logged.tags.get("kind", ""), "").split() + tests,
    }


def _group(metric: str) -> str:
    return metric.partition("/")[0]


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def _cut(values: dict[str, str]) -> dict[str, str]:
    return {name: value[:_LONGEST] for name, value in values.items()}
