"""Writes logs, with enough digits to give back every float exactly."""

import csv
import io
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from auvdock.codegen.render import identifiers
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.core.files import write_together
from auvdock.core.record import Array
from auvdock.core.signal import names

_NUMBERS_AT_ONCE = 200_000


def column_names(controller: Controller) -> tuple[list[str], list[str]]:
    """Of the observations and of the commands. A name that is already taken gets obs_ or cmd_ before it."""
    seen = [f"obs_{name}" if name in ("time", "status") else name for name in names(controller.observations)]
    taken = {"time", "status", *seen}
    return seen, [f"cmd_{name}" if name in taken else name for name in names(controller.commands)]


def write_log(
    path: str | PathLike[str], controller: Controller, times: Array, obs: Array, cmd: Array, status: Array
) -> None:
    """One run, with a row a period, in the form that `replay` reads."""
    seen, commanded = column_names(controller)
    _write(Path(path), ["time", *seen, *commanded, "status"], times, np.hstack([obs, cmd]), status)


def write_commands(
    path: Path, controller: Controller, times: Array | None, cmd: Array, status: Array, ports: Mapping[str, Array]
) -> None:
    """A replay's result, with what each port gave after each step. It replaces an earlier one, and no other file."""
    known = {name: controller.ports[name] for name in ports}
    choices = {
        name: np.char.lower(identifiers(port.choices))[ports[name]] for name, port in known.items() if port.choices
    }
    numbers = [name for name in ports if name not in choices]
    labels = [f"{name}_{signal.name}" for name in numbers for signal in known[name].signals]
    header = ["row" if times is None else "time", *column_names(controller)[1], *labels, *choices, "replayed_status"]
    if path.is_file():
        with path.open(encoding="utf-8", errors="replace") as earlier:
            if not earlier.readline(1_000_000).rstrip().endswith(header[-1]):
                raise BadInput(f"{path} is not the result of a replay, and would be overwritten; choose another --out")
    first, values = np.arange(1, len(cmd) + 1) if times is None else times, [cmd, *(ports[name] for name in numbers)]
    _write(path, header, first, np.hstack(values), status, list(choices.values()))


def _write(
    path: Path, header: list[str], first: Array, values: Array, status: Array, words: Sequence[Array] = ()
) -> None:
    text = io.StringIO()
    # A spreadsheet would run a name that starts like a formula.
    csv.writer(text, lineterminator="\n").writerow(
        "'" * name.lstrip().startswith(tuple("=+-@")) + name for name in header
    )
    row, rows_at_once = (
        "%.15g," + "%.9g," * values.shape[1] + "%s," * len(words) + "%d\n",
        _NUMBERS_AT_ONCE // len(header) + 1,
    )
    for at in range(0, len(values), rows_at_once):
        part = slice(at, at + rows_at_once)
        numbers = np.asarray(first[part], float), values[part].astype(np.float32)
        table = np.column_stack([*numbers, *(column[part].astype(object) for column in words), status[part]])
        text.write(row * len(table) % tuple(table.ravel().tolist()))
    write_together(path.parent, {path.name: text.getvalue()})
