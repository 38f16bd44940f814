"""What a user may change about the vehicle and its dock. The defaults are the paper's."""

import math
from typing import Literal

from pydantic import Field, FiniteFloat

from auvdock.core.record import Record

LONGEST_STEP = 0.01


class Motor(Record):
    command: Literal["torque", "speed"] = "torque"
    low: FiniteFloat | None = None  # N m or rad/s; by default minus `high`. 0 is a motor that cannot reverse.
    high: FiniteFloat | None = Field(default=None, gt=0)  # by default 100 N m, or 200 rad/s
    cruise: FiniteFloat | None = Field(default=None, gt=0)  # the command at hand-over; by default 40% of `high`
    lag: FiniteFloat = Field(default=0.0, ge=0)
    slew: float = Field(default=math.inf, gt=0)


class Fins(Record):
    limit: float = Field(default=math.radians(15), gt=0, le=math.pi / 2)
    lag: FiniteFloat = Field(default=0.0, ge=0)
    slew: float = Field(default=math.inf, gt=0)


class Dock(Record):
    distance: FiniteFloat = Field(default=20.0, gt=0)
    radius: FiniteFloat = Field(default=math.sqrt(0.1), gt=0)  # of the docked set, in metres and radians
    speed_limit: FiniteFloat = Field(default=0.2, gt=0)  # at contact, relative to the dock
    propeller_limit: FiniteFloat = Field(default=60.0, gt=0)  # at contact, beyond what keeping pace with the dock takes
    tow_speed: FiniteFloat = Field(default=0.0, ge=0)
    heave: FiniteFloat = Field(default=0.0, ge=0)  # amplitude; each run draws its phase
    heave_period: FiniteFloat = Field(default=8.0, gt=0)


class Docking(Record):
    """Units are SI, with angles in radians."""

    period: FiniteFloat = Field(default=0.2, gt=0)
    step: FiniteFloat | None = Field(default=None, gt=0)  # of the integrator
    timeout: FiniteFloat | None = Field(default=None, gt=0)  # by default 50 s; more for a far dock or a slow vehicle
    ride_through: FiniteFloat = Field(default=1.0, ge=0)  # without an observation, before the safe command
    vehicle: dict[str, FiniteFloat] = {}  # coefficients that differ from the REMUS-100's
    motor: Motor = Motor()
    fins: Fins = Fins()
    dock: Dock = Dock()

    @property
    def integrator_step(self) -> float:
        """By default the longest that divides the period, up to `LONGEST_STEP`."""
        return self.step or self.period / max(1, math.ceil(self.period / LONGEST_STEP - 1e-9))
