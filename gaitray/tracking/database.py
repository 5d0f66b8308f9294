"""A tracker's own database. MLflow makes its tables, and this writes their rows in bulk.

MLflow's client takes several transactions for each run, and cannot take back a param or a metric.
"""

import math
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sql
from mlflow.store.tracking.dbmodels import models

from gaitray.tracking.backend import Backend, Edit
from gaitray.tracking.changes import now
from gaitray.tracking.client import connect
from gaitray.tracking.local import ARTIFACTS
from gaitray.tracking.run import FOLDER, RUNNING, SCHEDULED, Change, Logged

_RUNS, _TAGS, _PARAMS = (m.__table__ for m in (models.SqlRun, models.SqlTag, models.SqlParam))
_HISTORY, _LATEST = models.SqlMetric.__table__, models.SqlLatestMetric.__table__
_AT_ONCE = 200  # runs in a query
_NEW_RUN = {"source_type": "UNKNOWN", "source_name": "", "entry_point_name": ""}
_NEW_RUN |= {"source_version": "", "user_id": "unknown"}

Rows = dict[Any, list[dict[str, Any]]]  # by table


class Database(Backend):
    rewritable = True

    def __init__(self, uri: str, name: str, owner: str, artifacts: str) -> None:
        waiting = {"timeout": 60} if uri.startswith("sqlite") else {}  # for the UI's locks
        self._engine = sql.create_engine(uri, pool_pre_ping=True, connect_args=waiting)
        self._engine.connect().close()  # MLflow would try a bad address for minutes
        super().__init__(connect(uri), name, owner, artifacts)
        # Folders may share an experiment, so each keeps its own files, unless it names a bucket.
        given = self.experiment.artifact_location
        on_a_disk = given.startswith(("file:", "/", "mlflow-artifacts:"))
        self._artifacts = artifacts if on_a_disk else given.rstrip("/")
        self._ours = sql.and_(
            _RUNS.c.experiment_id == int(self.experiment_id),
            _RUNS.c.run_uuid.in_(
                sql.select(_TAGS.c.run_uuid).where(_TAGS.c.key == FOLDER, _TAGS.c.value == owner)
            ),
        )
        self._follow_move(artifacts)

    def listed(self) -> Iterator[Logged]:
        with self._engine.connect() as db:
            ids = db.scalars(sql.select(_RUNS.c.run_uuid).where(self._ours)).all()
            for first in range(0, len(ids), _AT_ONCE):
                yield from _read(db, ids[first : first + _AT_ONCE], with_metrics=False).values()

    def apply(self, edits: list[Edit]) -> list[str]:
        with self._engine.begin() as db:
            held = _read(db, [run_id for run_id, _ in edits if run_id], with_metrics=True)
            ids, removed, added = [], defaultdict[Any, list](list), defaultdict[Any, list](list)
            for run_id, change_of in edits:
                logged = held.get(run_id, Logged())
                change = change_of(logged)
                ids.append(self._write_run(db, logged, change))
                _plan_rows(ids[-1], logged, change, removed, added)
            for table, rows in removed.items():
                named = table.c.run_uuid == sql.bindparam("run"), table.c.key == sql.bindparam("of")
                db.execute(table.delete().where(*named), rows)
            for table, rows in added.items():
                db.execute(table.insert(), rows)
        return ids

    def _write_run(self, db: Any, logged: Logged, change: Change) -> str:
        start = change.start or logged.start or now()
        row = {"status": change.status, "start_time": start}
        row |= {"lifecycle_stage": "active", "deleted_time": None}
        if change.end or change.status in (SCHEDULED, RUNNING):
            row["end_time"] = change.end and max(change.end, start)
        if logged.id:
            db.execute(_RUNS.update().where(_RUNS.c.run_uuid == logged.id), row)
            return logged.id
        run_id = uuid.uuid4().hex
        row |= {"run_uuid": run_id, "experiment_id": int(self.experiment_id), "name": change.name}
        row["artifact_uri"] = f"{self._artifacts}/{run_id}/artifacts"
        db.execute(_RUNS.insert(), _NEW_RUN | row)
        change.tags["mlflow.runName"] = change.name
        return run_id

    def _follow_move(self, artifacts: str) -> None:
        """MLflow keeps absolute paths, which a moved folder outdates."""
        here = sql.literal(f"{artifacts}/") + _RUNS.c.run_uuid + "/artifacts"
        moved = _RUNS.c.artifact_uri.like(f"file:%/{ARTIFACTS}/%"), _RUNS.c.artifact_uri != here
        with self._engine.begin() as db:
            db.execute(_RUNS.update().where(self._ours, *moved).values(artifact_uri=here))


def _read(db: Any, ids: Sequence[str], with_metrics: bool) -> dict[str, Logged]:
    def rows(table: Any, *columns: str) -> Any:
        chosen = sql.select(table.c.run_uuid, *(table.c[column] for column in columns))
        return db.execute(chosen.where(table.c.run_uuid.in_(ids))).all()

    found = {
        run_id: Logged(run_id, status, stage != "active", start, {}, {}, {})
        for run_id, status, stage, start in rows(_RUNS, "status", "lifecycle_stage", "start_time")
    }
    for run_id, name, text in rows(_TAGS, "key", "value"):
        found[run_id].tags[name] = text or ""
    for run_id, name, text in rows(_PARAMS, "key", "value"):
        found[run_id].params[name] = text
    for run_id, name, value, step in rows(_LATEST, "key", "value", "step") if with_metrics else ():
        found[run_id].metrics[name] = value, step, 0
    return found


def _plan_rows(run_id: str, logged: Logged, change: Change, removed: Rows, added: Rows) -> None:
    """Adds the rows to remove and to insert. A value that changes is in both."""
    texts = (_TAGS, logged.tags, change.tags), (_PARAMS, logged.params, change.params)
    for table, held, wanted in texts:
        for name, text in wanted.items():
            if name in held:
                removed[table].append({"run": run_id, "of": name})
            if text is not None:
                added[table].append({"run_uuid": run_id, "key": name, "value": text})
    moment = now()
    for name, curve in change.metrics.items():
        for table in (_HISTORY, _LATEST) if name in logged.metrics else ():
            removed[table].append({"run": run_id, "of": name})
        for step, value in curve or ():
            finite = math.isfinite(value)
            row = {"run_uuid": run_id, "key": name, "step": step, "timestamp": moment}
            added[_HISTORY].append(row | {"value": value if finite else 0, "is_nan": not finite})
        if curve:
            added[_LATEST].append(added[_HISTORY][-1])
