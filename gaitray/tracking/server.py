"""A tracking server. Its API only adds, so an outdated metric is overlaid with NaN."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from gaitray.tracking.backend import Backend, Edit
from gaitray.tracking.changes import now
from gaitray.tracking.client import is_refusal, paged, patiently
from gaitray.tracking.run import DIGEST, FOLDER, KEY, Change, Logged

_REQUESTS_AT_ONCE = 4
_BATCH = 700  # metrics in a request, which leaves room for its params and tags
_ACTIVE, _ALL = 1, 3  # MLflow's ViewType


class Server(Backend):
    rewritable = False

    def listed(self) -> Iterator[Logged]:
        return map(_logged, self._search(_ALL))

    def apply(self, edits: list[Edit]) -> list[str]:
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return list(pool.map(lambda edit: self._edit(*edit), edits))

    def _search(self, stages: int, condition: str = "") -> Iterator[Any]:
        ours = f"tags.`{FOLDER}` = '{self.owner}' {condition}"
        return paged(self.client.search_runs, [self.experiment_id], ours, stages, 200)

    def _edit(self, run_id: str, change_of: Callable[[Logged], Change]) -> str:
        logged = _logged(patiently(self.client.get_run, run_id)) if run_id else None
        if logged is None or (logged.deleted and not self._restored(logged)):
            logged = self._create(change_of(Logged()))
        self._write(logged, change_of(logged))
        return logged.id

    def _restored(self, logged: Logged) -> bool:
        """Restoring takes the right to delete."""
        try:
            patiently(self.client.restore_run, logged.id)
        except Exception as error:
            if not is_refusal(error):
                raise
            return False
        return True

    def _create(self, change: Change) -> Logged:
        tags = {name: text for name, text in change.tags.items() if text and name != DIGEST}
        start, tried = change.start or now(), False

        def create() -> Any:
            nonlocal tried
            if tried:  # the run may have been made, and only the answer lost
                same = f"and tags.`{KEY}` = '{tags[KEY]}' and attributes.start_time = {start}"
                if made := next(self._search(_ACTIVE, same), None):
                    return made
            tried = True
            return self.client.create_run(self.experiment_id, start, tags, change.name)

        return _logged(patiently(create))

    def _write(self, logged: Logged, change: Change) -> None:
        """The tags go late and the status last, so a run that was cut short is seen to be."""
        from mlflow.entities import Metric, Param, RunTag

        metrics = [Metric(*point) for point in _points(logged, change)]
        params = [Param(n, v) for n, v in change.params.items() if v is not None]
        params = [param for param in params if param.key not in logged.params]
        tags = [RunTag(name, text) for name, text in change.tags.items() if text is not None]
        for name in change.tags.keys() - {tag.key for tag in tags}:
            patiently(self._delete_tag, logged.id, name)
        while len(metrics) > _BATCH:
            patiently(self.client.log_batch, logged.id, metrics[:_BATCH])
            del metrics[:_BATCH]
        patiently(self.client.log_batch, logged.id, metrics, params, tags)
        if change.end:
            end = max(change.end, logged.start)
            patiently(self.client.set_terminated, logged.id, change.status, end)
        elif change.status != logged.status:
            patiently(self.client.update_run, logged.id, change.status)

    def _delete_tag(self, run_id: str, name: str) -> None:
        try:
            self.client.delete_tag(run_id, name)
        except Exception as error:
            if getattr(error, "error_code", "") != "RESOURCE_DOES_NOT_EXIST":  # a retry
                raise


def _points(logged: Logged, change: Change) -> Iterator[tuple[str, float, int, int]]:
    """Yields each name, value, timestamp and step. The last step's newest value is shown."""
    for name, curve in change.metrics.items():
        value, step, timestamp = logged.metrics.get(name, (math.nan, 0, 0))
        if curve is None:
            curve = [] if math.isnan(value) else [(step, math.nan)]
        elif len(curve) > 1 and name in logged.metrics:
            curve = curve[-1:] * math.isnan(value)  # a second would be drawn through the first
        moment = max(now(), timestamp + 1)
        yield from ((name, value, moment, step) for step, value in curve)


def _logged(run: Any) -> Logged:
    info, data = run.info, run.data
    metrics = {m.key: (m.value, m.step, m.timestamp) for m in data.to_proto().metrics}
    deleted = info.lifecycle_stage != "active"
    return Logged(
        info.run_id, info.status, deleted, info.start_time, data.tags, data.params, metrics
    )
