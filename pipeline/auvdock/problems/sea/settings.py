"""What a user may change about the mission, the dock and the sensors. The defaults are typical of small funnels."""

import math
from typing import Any, Self

from pydantic import Field, FiniteFloat, model_validator

from auvdock.core.plant import dividing_step
from auvdock.core.record import Record
from auvdock.core.scenario import Span
from auvdock.problems.docking.settings import Docking

Point = tuple[FiniteFloat, FiniteFloat, FiniteFloat]
FIN_LAG, LONGEST_STEP = 0.1, 0.02
MOST_TRIES = 100


class Funnel(Record):
    """Axes are at the centre of its mouth: x into the dock, y to starboard and z down."""

    radius: FiniteFloat = Field(default=0.4, gt=0)  # of the mouth
    entry_speed: Span = (0.3, 1.0)  # along the axis, over the ground
    entry_angle: FiniteFloat = Field(default=math.radians(25), gt=0)  # between the hull and the axis, at most
    structure_radius: FiniteFloat = Field(default=1.0, gt=0)
    structure_length: FiniteFloat = Field(default=2.5, gt=0)
    seabed: FiniteFloat = Field(default=3.0, gt=0)  # below the axis
    nose: FiniteFloat = Field(default=0.6, ge=0)  # ahead of the vehicle's origin
    zone_radius: FiniteFloat | None = Field(default=None, gt=0)  # around the mouth, within which
    zone_speed: FiniteFloat | None = Field(default=None, gt=0)  # this is the most over the ground

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.entry_angle > math.pi / 2:
            raise ValueError(
                f"entry_angle is in radians; for that many degrees write {math.radians(self.entry_angle):.3g}"
            )
        if not 0 <= self.entry_speed[0] < self.entry_speed[1]:
            raise ValueError("entry_speed is a window from the least to the most, such as [0.3, 1.0]")
        if self.structure_radius < self.radius or self.structure_length < 2 * self.radius:
            raise ValueError("the structure must be at least as wide as the mouth, and as long as the mouth is wide")
        if self.seabed <= self.radius:
            raise ValueError("the seabed must lie below the mouth")
        if (self.zone_radius is None) != (self.zone_speed is None):
            raise ValueError("a limit on the speed near the dock needs both zone_radius and zone_speed")
        if self.zone_speed is not None and self.zone_speed < self.entry_speed[1]:
            raise ValueError("zone_speed is below the most of entry_speed; lower that too")
        return self


class Placement(Record):
    """Of a built-in sensor."""

    type: str | None = None  # by default its name
    mount: Point | None = None  # in body axes; by default the nose for those that sight a target, else the origin
    target: Point = (0.0, 0.0, 0.0)  # what it sights, in the dock's axes


class Rules(Record):
    """Of the mission."""

    tries: int = Field(default=6, ge=1, le=MOST_TRIES)  # approaches, after which it gives up
    join_distance: FiniteFloat | None = Field(default=None, gt=0)  # by default it follows from the turning circle
    height: FiniteFloat | None = Field(default=None, gt=0)  # above the axis while homing; by default 1 m over the dock
    farthest: FiniteFloat = Field(default=300.0, gt=0)  # beyond this, or
    highest: FiniteFloat = Field(default=20.0, gt=0)  # this far above the axis, or
    steepest: FiniteFloat = Field(default=math.pi / 4, gt=0, le=math.pi / 2)  # pitched more, the vehicle is lost


class Sea(Docking):
    timeout: FiniteFloat = Field(default=900.0, gt=0)
    dock: Funnel = Funnel()  # type: ignore[assignment]
    sensors: dict[str, Any] = {}  # changes to the standard set
    mission: Rules = Rules()

    @property
    def of_the_vehicle(self) -> Docking:
        """The settings that give auv3d this vehicle."""
        given = {name: getattr(self, name) for name in self.model_fields_set & Docking.model_fields.keys() - {"dock"}}
        fins = self.fins if "lag" in self.fins.model_fields_set else self.fins.but(lag=FIN_LAG)
        step = self.step or dividing_step(self.period, LONGEST_STEP)
        return Docking.parse(given | {"fins": fins, "step": step, "timeout": None})
