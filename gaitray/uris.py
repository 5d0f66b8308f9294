"""Addresses that may hold a secret."""

import re

_SECRET_PARAMETER = r"(?i)(?<=[?&])(\w*(password|passwd|pwd|token|secret)\w*|odbc_connect)=[^&]*&?"


def without_password(uri: str) -> str:
    """Returns the URI as it may be shown or saved. The user's name stays."""
    if uri.startswith("sqlite:"):
        return uri
    # Greedy, since people leave an @ or a / in a password unescaped.
    uri = re.sub(r"(?<=://)([^:/@]*):.*@", r"\1@", re.sub(_SECRET_PARAMETER, "", uri), count=1)
    return uri.rstrip("?&")
