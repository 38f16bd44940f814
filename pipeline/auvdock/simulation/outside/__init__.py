"""The closed loop around a user's own simulator. The commands, the sensors and the judging stay ours."""

from auvdock.simulation.outside.checked import CheckedRuns

__all__ = ["CheckedRuns"]
