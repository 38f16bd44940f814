"""Logs as users have them: CSV, ROS bags and ArduPilot's, read into named signals in SI units."""

from auvdock.logs.log import Log
from auvdock.logs.mapping import LogMapping, MappingLike, load_mapping
from auvdock.logs.reading import read_log
from auvdock.logs.writing import write_commands, write_log

__all__ = ["Log", "LogMapping", "MappingLike", "load_mapping", "read_log", "write_commands", "write_log"]
