"""What a user may change about the vehicle and its dock. The defaults are the paper's."""

import math
from typing import Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from auvdock.core.plant import dividing_step
from auvdock.core.record import Record
from auvdock.problems.marine.fittings import Surfaces, Thrusters
from auvdock.problems.marine.hull import Hull

LONGEST_STEP = 0.01
FASTEST_FIN = 14.0  # rad/s; no servo is faster, so more is degrees a second


class Motor(Record):
    command: Literal["torque", "speed"] | None = None  # by default the REMUS's torque, and any other vehicle's speed
    low: FiniteFloat | None = None  # N m or rad/s; by default minus `high`. 0 is a motor that cannot reverse.
    high: FiniteFloat | None = Field(default=None, gt=0)  # the REMUS's is 100 N m, or 200 rad/s
    cruise: FiniteFloat | None = Field(default=None, gt=0)  # the command at hand-over; by default 40% of `high`
    safe: FiniteFloat | None = None  # the command of least thrust, which must be given if it is not 0
    lag: FiniteFloat = Field(default=0.0, ge=0)
    slew: float = Field(default=math.inf, gt=0)


class Fins(Record):
    limit: float = Field(default=math.radians(15), gt=0, allow_inf_nan=False)
    lag: FiniteFloat = Field(default=0.0, ge=0)
    slew: float = Field(default=math.inf, gt=0)

    @model_validator(mode="after")
    def _refuse_degrees(self) -> Self:
        for name, value, most in (("limit", self.limit, math.pi / 2), ("slew", self.slew, FASTEST_FIN)):
            if most < value < math.inf:
                raise ValueError(
                    f"{name} is in radians, {most:.3g} at most; for {value:g} degrees write {math.radians(value):.3g}"
                )
        return self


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
    hull: Hull | None = None
    vehicle: dict[str, FiniteFloat] = {}  # coefficients
    estimates: Literal["hull", "remus", "none"] | None = None  # of the others; by default the hull's, if there is one
    coriolis: Literal["derived", "listed"] | None = None  # forces of the added mass; only the REMUS lists them unasked
    surfaces: Surfaces = {}
    thrusters: Thrusters = {}
    motor: Motor = Motor()
    fins: Fins = Fins()
    dock: Dock = Dock()

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.hull and self.estimates == "remus":
            raise ValueError('estimates = "remus" would ignore the [hull]; remove one of them')
        return self

    @property
    def source(self) -> str:
        """Of the coefficients that are not given."""
        return self.estimates or ("hull" if self.hull else "remus")

    @property
    def motor_command(self) -> str:
        return self.motor.command or ("torque" if self.source == "remus" else "speed")

    @property
    def integrator_step(self) -> float:
        return self.step or dividing_step(self.period, LONGEST_STEP)
