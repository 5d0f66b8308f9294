"""The demo's time with its store on a disk, and in a bucket of a local S3 server."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import GAITRAY, heading, row, timed
from pyarrow import fs


def main():
    study = sys.argv[1] if len(sys.argv) > 1 else "demo"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    endpoint = f"http://127.0.0.1:{port}"
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_REGION="us-east-1",
        AWS_ACCESS_KEY_ID="test",
        AWS_SECRET_ACCESS_KEY="test",
        AWS_ENDPOINT_URL=endpoint,
    )
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while server.poll() is None and not listens(port):
            time.sleep(0.1)
        s3 = fs.S3FileSystem(endpoint_override=endpoint, allow_bucket_creation=True)
        s3.create_dir("jobs")
        with tempfile.TemporaryDirectory() as folder:
            run = (*GAITRAY, "run", study, "--out")
            # The bucket goes first, so that cold caches count against it.
            bucket = timed(*run, Path(folder, "bucket"), "--store", "s3://jobs/demo")
            disk = timed(*run, Path(folder, "disk"))
            cells = {Path(folder, name, "cells.csv").read_text() for name in ("disk", "bucket")}
    finally:
        server.kill()
    heading("Disk", "Bucket", "Ratio", "The same cells.csv")
    row(disk, bucket, f"{bucket.seconds / disk.seconds:.2f}", len(cells) == 1)


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


if __name__ == "__main__":
    main()
