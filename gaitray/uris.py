"""Addresses that may hold a secret."""

import re
from urllib.parse import quote, unquote

from gaitray.errors import InputError

_TRACKERS = ("http://", "https://", "sqlite:///", "postgresql", "mysql", "mssql")
_SECRET_PARAMETER = (
    r"(?i)(?<=[?&])(\w*(password|passwd|pwd|token|secret)\w*|odbc_connect)=([^&]*)&?"
)
# Greedy, since people leave an @ or a / in a password unescaped.
_LOGIN = re.compile(r"(?<=://)(?P<user>[^:/]*)(:(?P<password>.*))?@")


def check_tracking_uri(uri: str | None) -> None:
    """Refuses an address that cannot be a tracker's."""
    if uri and uri.startswith("databricks"):
        raise InputError(
            "Databricks is not supported as a tracker: give --tracking-uri an MLflow server, like "
            "http://HOST:5000, or a database's URI."
        )
    if uri and not uri.startswith(_TRACKERS):
        raise InputError("--tracking-uri must be like http://HOST:5000, or a database's URI.")


def without_password(uri: str) -> str:
    """Returns the URI as it may be shown or saved. The user's name stays."""
    if uri.startswith("sqlite:"):
        return uri
    return _LOGIN.sub(r"\g<user>@", re.sub(_SECRET_PARAMETER, "", uri), count=1).rstrip("?&")


def credentials(uri: str) -> tuple[str, str]:
    """Returns the user and the password, each empty if the URI has none."""
    login = None if uri.startswith("sqlite:") else _LOGIN.search(re.sub(_SECRET_PARAMETER, "", uri))
    return (unquote(login["user"]), unquote(login["password"] or "")) if login else ("", "")


def with_credentials(uri: str, user: str, password: str) -> str:
    """Returns the URI with these, properly escaped, in place of its own."""
    login = ":".join(quote(part, safe="") for part in (user, password)).removesuffix(":")
    head, query = uri, ""
    if secret := re.search(_SECRET_PARAMETER, uri):  # an @ in there is not the login's
        head, query = uri[: secret.start()], uri[secret.start() :]
    return _LOGIN.sub("", head, count=1).replace("://", f"://{login}{'@' * bool(login)}", 1) + query


def hide_secrets(text: str, uri: str) -> str:
    """Takes a URI's secrets out of a message, however they are spelled there."""
    secrets = [credentials(uri)[1], *(found[2] for found in re.findall(_SECRET_PARAMETER, uri))]
    text = text.replace(uri, without_password(uri))
    for secret in filter(None, secrets):
        for spelling in (quote(secret, safe=""), secret, unquote(secret)):
            text = text.replace(spelling, "***")
    return text
