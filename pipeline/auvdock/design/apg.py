"""The analytic policy gradient: back-propagation through the model, starting from a little DDPG."""

from auvdock.core.controller import Controller
from auvdock.core.problem import Problem
from auvdock.design import ddpg

Settings = ddpg.Settings
PRESETS = {"quick": ddpg.PRESETS["quick"]}


def design(problem: Problem, settings: Settings, seed: int) -> Controller:
    controller = ddpg.design(problem, settings, seed)
    origin = controller.origin | {"method": "apg, started from ddpg"}
    return controller.but(name=f"{problem.task.name}_apg", kind="apg", origin=origin)
