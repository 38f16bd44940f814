"""A vehicle that hovers on thrusters, `rov`: it comes to a station, and then holds it."""

from auvdock.codegen.render import render
from auvdock.core.problem import Problem
from auvdock.problems.marine.terms import described
from auvdock.problems.note import Note
from auvdock.problems.provenance import OF_THE_SEA, Provenance
from auvdock.problems.rov import bluerov2
from auvdock.problems.rov.hovering import Hovering
from auvdock.problems.rov.loops import velocity_loops
from auvdock.problems.rov.objectives import FROM_SCRATCH, UNHURRIED, StationCosts, StationReward
from auvdock.problems.rov.settings import Rov
from auvdock.problems.rov.task import practice, station_task

__all__ = ["Rov", "rov_problem", "settings_template"]

_OMITTED = "a tether; interaction between thrusters, and their loss of thrust with speed"


def rov_problem(name: str, settings: Rov) -> Problem:
    vehicle, notes = settings.described()
    hovering = Hovering(vehicle, vehicle.plant([], settings.integrator_step), settings.period)
    task = station_task(name, hovering, settings)
    learning = practice(task, settings.station), StationReward(), StationCosts(), FROM_SCRATCH
    hints = (hovering.allocation, velocity_loops(hovering, settings.station), *learning, UNHURRIED, *map(Note, notes))
    gains = {f"{name}_gain": 1.0 for name in bluerov2.THRUSTERS if not settings.thrusters}
    published = bluerov2.COEFFICIENTS | gains if settings.estimates == "bluerov2" else {}
    provenance = Provenance("BlueROV2 Heavy", published, {"W"} - {*settings.vehicle}, f"{OF_THE_SEA}; {_OMITTED}")
    return Problem(task, ("pid", "apg"), (*hints, provenance))


def settings_template(problem: Problem) -> str:
    coefficients = {name: (value, *(described(name) or ())) for name, value in bluerov2.COEFFICIENTS.items()}
    context = {"settings": Rov(), "coefficients": coefficients, "thrusters": bluerov2.THRUSTERS}
    return render("project/rov.toml.j2", task=problem.task, **context)
