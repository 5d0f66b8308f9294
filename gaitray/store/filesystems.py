"""The filesystem behind a store's location: a folder, or `s3://BUCKET/PREFIX`."""

import os
from functools import cache

from pyarrow import fs

from gaitray.errors import InputError

BUCKET = "s3://"


def aws_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("AWS_")}


def filesystem(location: str, variables: dict[str, str]) -> tuple[fs.FileSystem, str]:
    """Returns the filesystem, and the location's path in it.

    `variables` are the driver's `AWS_*`, which a node takes if it has none of its own.
    """
    if "://" not in location:
        return fs.LocalFileSystem(), location
    path = location.removeprefix(BUCKET).strip("/")
    if not location.startswith(BUCKET) or not path or "@" in path.partition("/")[0]:
        raise InputError("--store must be a folder or s3://BUCKET/PREFIX, without credentials.")
    os.environ.update(aws_variables() or variables)
    if "AWS_ACCESS_KEY_ID" in os.environ:  # or the client asks a cloud's metadata service anyway
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    return _s3(path.partition("/")[0], **aws_variables()), path


@cache
def _s3(bucket: str, **variables: str) -> fs.FileSystem:
    endpoint = variables.get("AWS_ENDPOINT_URL_S3") or variables.get("AWS_ENDPOINT_URL")
    region = variables.get("AWS_REGION") or variables.get("AWS_DEFAULT_REGION")
    return fs.S3FileSystem(
        endpoint_override=endpoint,
        region=region or ("us-east-1" if endpoint else fs.resolve_s3_region(bucket)),
        allow_delayed_open=True,  # a small file is then one request
    )
