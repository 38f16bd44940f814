"""Mission logs as CSV: a header of names, then one row a period."""

from auvdock.assess.logs.reading import Log, read_log
from auvdock.assess.logs.writing import write_commands, write_log

__all__ = ["Log", "read_log", "write_commands", "write_log"]
