"""The built-in problems: equations and parameters only."""

from importlib import import_module

from auvdock.core.errors import require_known
from auvdock.core.problem import Problem
from auvdock.problems.docking import docking_problem

VEHICLES = ("auv", "auv3d")
BUILT_IN = (*VEHICLES, "dc_motor", "car_on_hill")


def built_in(name: str) -> Problem:
    require_known("problem", [name], BUILT_IN)
    return docking_problem(name) if name in VEHICLES else import_module(f"{__name__}.{name}").problem()
