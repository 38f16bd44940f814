"""The command line. Each module of `commands` holds one command: a thin call into a public function."""

import logging
import pkgutil
import signal
import sys
from importlib import import_module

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


def main() -> None:
    progress = logging.getLogger("auvdock")
    progress.addHandler(logging.StreamHandler())
    progress.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a kill, like Ctrl-C, leaves files whole
    try:
        app(prog_name="auvdock")
    except (BadInput, CheckFailed, OSError) as error:
        print("error:", *str(error).split(), file=sys.stderr)
        sys.exit(1 if isinstance(error, CheckFailed) else 2)
