"""Our docking tasks, for a plant of the user's own."""

from collections.abc import Mapping, Sequence
from typing import Any

from auvdock.core.errors import require_known
from auvdock.core.plant import Plant
from auvdock.core.problem import Problem
from auvdock.core.record import as_list
from auvdock.problems.docking import Docking, docking_of
from auvdock.problems.docking.adoption import adopted
from auvdock.problems.sea import Sea, mission_of

_OF_THE_VEHICLE = ("step", "hull", "vehicle", "estimates", "coriolis", "surfaces", "thrusters", "motor", "fins")


def docking(
    plant: Plant,
    problem: str = "auv3d",
    *,
    uncertain: Sequence[str],
    names: Mapping[str, str] | None = None,
    cruise: float | None = None,
    **settings: Any,
) -> Problem:
    """The problem `auv`, `auv3d` or `auv_sea`, with this plant as its vehicle.

    `uncertain` are the parameters that may be 20% wrong. `names` gives the plant's own name for any of ours. `cruise`
    is the motor's command at hand-over. `settings` are those of a project file that are not about the vehicle.
    """
    require_known("problem", [problem], ("auv", "auv3d", "auv_sea"))
    keys = (Sea if problem == "auv_sea" else Docking).model_fields
    require_known("setting for a plant of your own:", settings, [key for key in keys if key not in _OF_THE_VEHICLE])
    vehicle = adopted(plant, problem == "auv", names or {}, as_list(uncertain), cruise)
    if problem != "auv_sea":
        return docking_of(problem, vehicle, Docking.parse(settings))
    sea = Sea.parse(settings)
    return mission_of(docking_of(problem, vehicle, sea.of_the_vehicle), sea)
