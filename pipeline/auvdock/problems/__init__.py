"""The built-in problems, which are equations and parameters only, and the registry that a user's own may join."""

from functools import partial
from typing import Any

from auvdock.core.problem import Problem
from auvdock.problems import car_on_hill, dc_motor, docking, rov, sea
from auvdock.problems.registry import PROBLEMS, for_each_problem, register_problem, registered

__all__ = ["PROBLEMS", "built_in", "for_each_problem", "register_problem", "registered"]


def built_in(name: str, /, **settings: Any) -> Problem:
    """The problem of that name, with settings as a project file gives them."""
    return registered(name).problem(settings)


for _name, _planar in (("auv", True), ("auv3d", False)):
    register_problem(
        _name,
        partial(docking.docking_problem, _name, _planar),
        docking.Docking,
        based_on={"rough": "wide"},
        check=partial(docking.require_physical, _planar),
        template=partial(docking.settings_template, _planar),
    )
register_problem(
    "auv_sea",
    partial(sea.sea_problem, "auv_sea"),
    sea.Sea,
    based_on={"sea": "calm", "blackout": "sea"},
    check=partial(docking.require_physical, False),
    template=sea.settings_template,
)
register_problem(
    "rov",
    partial(rov.rov_problem, "rov"),
    rov.Rov,
    based_on={"rough": "wide"},
    check=partial(docking.require_physical, False),
    template=rov.settings_template,
)
register_problem("dc_motor", dc_motor.problem)
register_problem("car_on_hill", car_on_hill.problem)
