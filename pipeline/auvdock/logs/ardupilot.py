"""ArduPilot's telemetry (.tlog) and dataflash (.BIN) logs, through pymavlink."""

import io
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from auvdock.logs.log import Log
from auvdock.logs.recordings import Message, read_recording, through
from auvdock.logs.wanted import Wanted

_NOT_READINGS = ("BAD_DATA", "FMT", "FMTU", "UNIT", "MULT", "PARM", "PARAM_VALUE", "PARAM_EXT_VALUE")


def read_ardupilot(path: Path, wanted: Wanted) -> Log:
    complaints = io.StringIO()  # pymavlink prints them
    with (
        through("pymavlink", "ardupilot", "an ArduPilot log"),
        redirect_stdout(complaints),
        redirect_stderr(complaints),
    ):
        log = read_recording(_Telemetry(path) if path.suffix.lower() == ".tlog" else _Dataflash(path), wanted)
    if said := complaints.getvalue().strip():
        log.notes.append(f"pymavlink passed over damage: {said.splitlines()[0]}")
    return log


class _Dataflash:
    """A topic is a kind of message, with its instance if it has one: ATT, IMU[0]."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def units(self) -> dict[str, dict[str, str]]:
        last = {self._topic(message): message for message in self._read()}  # by then, its units have been declared
        return {
            topic: {name: self._unit(message, name) for name in _numbers(message)} for topic, message in last.items()
        }

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        for message in self._read():
            if (topic := self._topic(message)) in topics:
                yield Message(topic, message._timestamp, _numbers(message))

    def _read(self) -> Iterator[Any]:
        with closing(self._open()) as reader:
            messages = iter(reader.recv_msg, None)
            yield from (message for message in messages if message.get_type() not in _NOT_READINGS)

    def _open(self) -> Any:
        from pymavlink.DFReader import DFReader_binary

        return DFReader_binary(str(self._path))

    def _topic(self, message: Any) -> str:
        return _with_instance(message, message.fmt.instance_field)

    def _unit(self, message: Any, field: str) -> str:
        return str(message.fmt.get_unit(field))


class _Telemetry(_Dataflash):
    """Where several components send one kind of message, each has a topic: HEARTBEAT@1:1, HEARTBEAT@255:190."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._senders = defaultdict[str, set[str]](set)
        for message in self._read():
            self._senders[message.get_type()].add(_sender(message))

    def _open(self) -> Any:
        from pymavlink import mavutil

        return mavutil.mavlogfile(str(self._path))

    def _topic(self, message: Any) -> str:
        shared = len(self._senders[message.get_type()]) > 1
        return _with_instance(message, getattr(message, "instance_field", None)) + _sender(message) * shared

    def _unit(self, message: Any, field: str) -> str:
        return str(message.fieldunits_by_name.get(field.partition("[")[0], ""))


def _sender(message: Any) -> str:
    return f"@{message.get_srcSystem()}:{message.get_srcComponent()}"


def _with_instance(message: Any, field: str | None) -> str:
    return str(message.get_type()) + (f"[{getattr(message, field)}]" if field else "")


def _numbers(message: Any) -> dict[str, float]:
    found: dict[str, Any] = {}
    for name in message.get_fieldnames():
        value = getattr(message, name)
        found |= {f"{name}[{at}]": one for at, one in enumerate(value)} if isinstance(value, list) else {name: value}
    return {name: value for name, value in found.items() if isinstance(value, int | float)}
