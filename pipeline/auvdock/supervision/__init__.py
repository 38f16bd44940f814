"""What stands between a vehicle's sensors and any control law. All of it follows from the task.

The monitor turns readings into the law's inputs, and the supervisor chooses between the law and three other modes.
"""

from auvdock.supervision.modes import supervised

__all__ = ["supervised"]
