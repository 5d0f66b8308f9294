"""An MLflow client that is quiet, contacts only its tracker, and retries only what may pass."""

import logging
import os
import re
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from gaitray.uris import credentials, with_credentials

T = TypeVar("T")

QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true"}
# MLflow's own retries last for minutes with a server that is down, and may log a run twice.
_NO_RETRIES = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "PGCONNECT_TIMEOUT": "30",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
_PAUSES = (0.25, 0.5, 1, 2, 4, 8, 16)  # seconds


def configure() -> None:
    """Call it before MLflow is imported."""
    os.environ.update(_DEFAULTS | dict(os.environ) | QUIET | _NO_RETRIES)


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def connect(uri: str) -> Any:
    configure()
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    return MlflowClient(_signed_in(uri) if is_server(uri) else uri)


def patiently(call: Callable[..., T], *arguments: Any, **named: Any) -> T:
    """Calls again while a server answers 429 or 5xx, for about half a minute."""
    for pause in _PAUSES:
        try:
            return call(*arguments, **named)
        except Exception as error:
            if (status := _status(error)) != 429 and status < 500:
                raise
        time.sleep(pause)
    return call(*arguments, **named)


def is_refusal(error: BaseException) -> bool:
    """Whether a server wants another password, or more rights."""
    return _status(error) in (401, 403)


def paged(search: Any, *arguments: Any) -> Iterator[Any]:
    page = patiently(search, *arguments)
    yield from page
    while page.token:
        page = patiently(search, *arguments, page_token=page.token)
        yield from page


def _status(error: BaseException) -> int:
    """Returns the HTTP status behind an error, or 0 if no server answered."""
    from mlflow.exceptions import RestException
    from requests.exceptions import HTTPError, RetryError

    cause: BaseException | None = error
    while cause:
        if isinstance(cause, RetryError):  # what the statuses that are worth a retry become
            return 503
        if isinstance(cause, HTTPError) and cause.response is not None:
            return cause.response.status_code
        cause = cause.__context__
    if isinstance(error, RestException):
        return error.get_http_status_code()
    said = re.search(r"failed with error code (\d+)", str(error))  # an answer that is not JSON
    return int(said[1]) if said else 0


def _signed_in(uri: str) -> str:
    """Completes a saved URI, whose lone user name would displace MLflow's variables."""
    user, password = credentials(uri)
    if user and not password:
        user = os.environ.get("MLFLOW_TRACKING_USERNAME", user)
        password = os.environ.get("MLFLOW_TRACKING_PASSWORD", "")
    return with_credentials(uri, user, password) if password else with_credentials(uri, "", "")
