"""What a user may change about the ROV and its station."""

from typing import Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from auvdock.core.errors import BadInput
from auvdock.core.plant import dividing_step
from auvdock.core.record import Record
from auvdock.core.scenario import Span
from auvdock.core.signal import names
from auvdock.problems.marine import checks
from auvdock.problems.marine.fittings import Thrusters
from auvdock.problems.marine.terms import listing, with_weight
from auvdock.problems.marine.vehicle import Vehicle
from auvdock.problems.rov import bluerov2

LONGEST_STEP = 0.05


class StationSettings(Record):
    distance: Span = (3.0, 5.0)  # at hand-over, on any bearing
    radius: FiniteFloat = Field(default=0.08, gt=0)  # of the set in which it has arrived, and
    heading: FiniteFloat = Field(default=0.15, gt=0, le=1)  # that set's half-width in heading
    speed_limit: FiniteFloat = Field(default=0.15, gt=0)  # on arrival
    tolerance: FiniteFloat = Field(default=0.1, gt=0)  # from the station, which it must then keep within
    seconds: FiniteFloat = Field(default=60.0, gt=0, le=3600)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.radius >= self.tolerance:
            raise ValueError(f"it arrives {self.radius:g} m from the station, so the tolerance must be above that")
        if self.distance[0] <= self.tolerance:
            raise ValueError("the distance at hand-over must be beyond the tolerance")
        return self


class Rov(Record):
    """Units are SI, with angles in radians."""

    period: FiniteFloat = Field(default=0.1, gt=0)
    step: FiniteFloat | None = Field(default=None, gt=0)  # of the integrator
    timeout: FiniteFloat | None = Field(default=None, gt=0)  # by default it follows from the distance and the speed
    ride_through: FiniteFloat = Field(default=1.0, ge=0)
    vehicle: dict[str, FiniteFloat] = {}  # coefficients
    estimates: Literal["bluerov2", "none"] = "bluerov2"  # of the others
    coriolis: Literal["derived", "listed"] | None = None
    thrusters: Thrusters = {}  # all of them; by default the BlueROV2 Heavy's
    station: StationSettings = StationSettings()

    @property
    def integrator_step(self) -> float:
        return self.step or dividing_step(self.period, LONGEST_STEP)

    def described(self) -> tuple[Vehicle, list[str]]:
        """With lines that tell the user what is still the BlueROV2's."""
        given, borrows = self.vehicle, self.estimates == "bluerov2"
        thrusters = self.thrusters or (bluerov2.thrusters() if borrows else {})
        checks.require_names(given, names(Vehicle({}, thrusters=thrusters).parameters))
        if "T_nn" in given or not thrusters:
            raise BadInput("an ROV is driven by its [thrusters.NAME] alone, each with a position, direction and limit")
        if not self.coriolis:
            checks.require_coriolis_once(given)
        usual = bluerov2.COEFFICIENTS if borrows else {}
        c = with_weight(usual | given)
        checks.require_sound(False, c)
        left = {name: value for name, value in usual.items() if name not in given}
        notes = []
        if borrows and (not given.items() <= usual.items() or thrusters != bluerov2.thrusters()):
            notes += [listing("left as the BlueROV2 Heavy's", left)] if left else []
            notes += [] if self.thrusters else ["The thrusters are the BlueROV2 Heavy's."]
        return Vehicle(c, thrusters=thrusters, derives_coriolis=self.coriolis != "listed"), notes
