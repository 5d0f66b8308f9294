"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Study = Annotated[str, Argument(help="A study file, or the name of a shipped study.")]
Folder = Annotated[Path, Argument(metavar="DIR", help="A study's output folder.")]
Labels = Annotated[Path | None, Option(help="A table with a row for each subject.")]
Pattern = Annotated[
    str | None, Option(help='What the folders stand for, such as "{view}-{sequence}/{subject}".')
]
Out = Annotated[Path | None, Option(help="The output folder; by default runs/NAME.")]
Store = Annotated[
    str | None,
    Option(help="A folder or s3://BUCKET/PREFIX for finished jobs; by default OUT/store."),
]
Workers = Annotated[
    int | None, Option(min=1, help="The most jobs at once; by default a core each.")
]
Gpus = Annotated[int | None, Option(min=0, help="The GPUs to use; by default all.")]
Address = Annotated[
    str | None, Option(help="A Ray cluster to join: HOST:PORT or auto; by default RAY_ADDRESS.")
]
Debug = Annotated[bool, Option("--debug", help="Run the jobs one by one, in this process.")]
TrackingUri = Annotated[str | None, Option(help="An MLflow server or database to log to.")]
FeatureGb = Annotated[float, Option(min=0, help="The disk budget for stored frozen features.")]
