"""ROS 1 and ROS 2 bags, through rosbags."""

import dataclasses
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from auvdock.logs.log import Log
from auvdock.logs.quaternions import COMPONENTS, euler_angles
from auvdock.logs.recordings import STAMP, Message, read_recording, through
from auvdock.logs.wanted import Wanted

_LONGEST_ARRAY = 64  # a longer one with no names is a picture or a scan
_SAMPLED = 20  # messages of a topic, in which its fields are looked for


def read_bag(path: Path, wanted: Wanted) -> Log:
    with through("rosbags", "ros", "a ROS bag"):
        from rosbags.highlevel import AnyReader
        from rosbags.typesys import Stores, get_typestore

        # Before Iron, a ROS 2 bag does not define its messages.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            return read_recording(_Bag(reader), wanted)


class _Bag:
    def __init__(self, reader: Any) -> None:
        self._reader = reader
        self._connections = [one for one in reader.connections if one.msgtype in reader.typestore.fielddefs]

    def units(self) -> dict[str, dict[str, str]]:
        """ROS states none."""
        found = {}
        for topic in sorted({connection.topic for connection in self._connections}):
            fields = {name: None for message in islice(self.messages([topic]), _SAMPLED) for name in message.fields}
            found[topic] = dict.fromkeys(fields, "")
        return found

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        chosen = [connection for connection in self._connections if connection.topic in topics]
        for connection, nanoseconds, data in self._reader.messages(chosen) if chosen else ():
            fields = dict(_numbers(self._reader.deserialize(data, connection.msgtype), ""))
            if not fields.get(STAMP):  # its sender did not fill it in
                fields.pop(STAMP, None)
            yield Message(connection.topic, nanoseconds / 10**9, fields)


def _numbers(value: Any, path: str) -> Iterator[tuple[str, float]]:
    """Every number in a message, under its path."""
    if isinstance(value, int | float | np.number | np.bool_):
        yield path, float(value)
    elif isinstance(value, np.ndarray | list):
        for at, entry in enumerate(value if len(value) <= _LONGEST_ARRAY else ()):
            yield from _numbers(entry, f"{path}[{at}]")
    elif hasattr(value, "nanosec"):
        yield path, value.sec + value.nanosec / 1e9
    elif dataclasses.is_dataclass(value):
        yield from _fields(value, f"{path}." if path else "")


def _fields(message: Any, prefix: str) -> Iterator[tuple[str, float]]:
    fields = {name: value for name, value in vars(message).items() if not name.startswith("__") and name != "layout"}
    names = _entry_names(message)
    for name, value in fields.items():
        if names and isinstance(value, np.ndarray) and len(value) == len(names):
            yield from zip((f"{prefix}{name}.{entry}" for entry in names), value.tolist(), strict=True)
        else:
            yield from _numbers(value, prefix + name)
    if fields.keys() == set(COMPONENTS) and isinstance(fields["w"], float):
        yield from ((prefix + name, float(angle)) for name, angle in euler_angles(**fields).items())


def _entry_names(message: Any) -> list[str]:
    """Those of a JointState, or the labels of a MultiArray."""
    if isinstance(names := getattr(message, "name", None), list):
        return names
    labels = (dimension.label for dimension in getattr(getattr(message, "layout", None), "dim", ()))
    return [name.strip() for label in labels if label for name in label.split(",")]
