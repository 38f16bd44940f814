"""The command line. Each module of `commands` holds one command: a thin call into a public function."""

import logging
import pkgutil
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from auvdock.cli import commands
from auvdock.core.errors import BadInput, CheckFailed

app = typer.Typer(
    help="From an underwater vehicle's equations to verified C for its onboard computer.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in pkgutil.iter_modules(commands.__path__):
    app.command(_module.name.rstrip("_"))(import_module(f"{commands.__name__}.{_module.name}").command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("auvdock", version("auvdock"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    pass


def main() -> None:
    progress = logging.getLogger("auvdock")
    progress.addHandler(logging.StreamHandler())
    progress.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a kill, like Ctrl-C, leaves files whole
    try:
        app(prog_name="auvdock")
    except (BadInput, CheckFailed, OSError, MemoryError) as error:
        print("error:", *_cause(error).split(), file=sys.stderr)
        sys.exit(1 if isinstance(error, CheckFailed) else 2)


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"memory ran out; ask for less. {error}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
