"""Arguments in, text out. Each command imports only what it needs."""

import atexit
import gc
import io
import sys

import typer

from gaitray.cli import preparing, reading, running
from gaitray.cli.exits import explaining_errors
from gaitray.errors import refuse_windows

app = typer.Typer(
    help="Distributed studies for gait research, with statistics that say what is real.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
commands: list = [*running.COMMANDS, *reading.COMMANDS, *preparing.COMMANDS]
for command in commands:
    app.command()(command)


def main() -> None:
    # Most objects are libraries' and never garbage. Collecting them slows the start and the exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    with explaining_errors():
        refuse_windows()
        app(prog_name="gaitray")
