"""An MLflow client that is quiet, contacts only its tracker, and gives up quickly."""

import logging
import os
from collections.abc import Iterator
from typing import Any

QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true"}
# By default each call to a server that is down retries for minutes, and may log a run twice.
_IMPATIENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def connect(uri: str) -> Any:
    os.environ.update(_IMPATIENT | dict(os.environ) | QUIET)
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    return MlflowClient(uri)


def paged(search: Any, *arguments: Any) -> Iterator[Any]:
    page = search(*arguments)
    yield from page
    while page.token:
        page = search(*arguments, page_token=page.token)
        yield from page
