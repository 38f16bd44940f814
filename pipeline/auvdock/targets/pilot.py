"""What the closed loop needs of a controller, wherever it runs."""

from typing import Protocol

from auvdock.core.record import Array


class Pilot(Protocol):
    """Many copies of one controller, each with its own memory. Arrays have one row a run."""

    def reset(self, cmd: Array) -> None:
        """Start one run for each row of `cmd`, the actuators at hand-over."""

    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]:
        """The commands and statuses of the runs numbered `runs`, or of all."""
