"""What the closed loop needs of a controller, wherever it runs."""

from typing import Protocol

from auvdock.core.controller import Controller
from auvdock.core.errors import CheckFailed
from auvdock.core.record import Array


class Pilot(Protocol):
    """Many copies of one controller, each with its own memory. Arrays have one row a run."""

    def reset(self, cmd: Array) -> None:
        """Start one run for each row of `cmd`, the actuators at hand-over."""

    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]:
        """The commands and statuses of the runs numbered `runs`, or of all."""


def require_sizes(controller: Controller, n_obs: int, n_cmd: int) -> None:
    """C that was compiled for other sizes would read or write beyond the arrays that it is given."""
    if (n_obs, n_cmd) != (len(controller.observations), len(controller.commands)):
        raise CheckFailed(f"N_OBS and N_CMD in {controller.name}.h are not those of the saved controller")
