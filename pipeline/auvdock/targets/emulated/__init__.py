"""A controller's C on Arm processors: QEMU flies the firmware of `firmware_sim`; Unicorn counts its instructions."""

from auvdock.targets.emulated.pilot import EmulatedPilot
from auvdock.targets.emulated.processors import missing_tools
from auvdock.targets.emulated.tracer import count_instructions

__all__ = ["EmulatedPilot", "count_instructions", "missing_tools"]
