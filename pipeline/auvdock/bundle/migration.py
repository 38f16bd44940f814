"""A controller as format 1 stored it, as one of today's. It has no monitor until it is saved again."""

from typing import Any

import casadi as ca

from auvdock.core.controller import LAW, Controller
from auvdock.core.formula import Formula, Symbol, column
from auvdock.core.plant import Named
from auvdock.core.signal import by_name, names
from auvdock.core.task import Task

_VEHICLES, _ANGLES = ("auv", "auv3d"), ("phi_r", "theta_r", "psi_r")
_VEHICLE_SIGNALS = {"x_r", "z_r", "theta_r", "x_dot", "z_dot", "n"}


def from_format_1(stored: dict[str, Any]) -> Controller:
    """Its stages and their one memory become the block of a law."""
    fields = dict(stored)
    memory, reset = fields.pop("memory"), fields.pop("seed")
    if fields["task"] is None:
        return Controller.parse(fields)

    state = {"memory": {"entries": memory, "next": "next"}} if memory else {}
    law = {"type": "block", "stages": fields["stages"], "results": ["cmd"], "state": state, "reset": reset}
    task, origin = _task(fields["task"]), fields["origin"]
    if origin.get("settings", {}).get("refinements"):
        origin = origin | {"method": f"{fields['kind']}, refined through the model by apg"}
    changes = {"stages": {LAW: law}, "observations": task.observations, "task": task, "origin": origin}
    return Controller.parse(fields | changes)


def _task(stored: dict[str, Any]) -> Task:
    """The first key of a goal was its approach. Nothing gave up, so there was no command for that."""
    obs = ca.SX.sym("obs", len(stored["observations"]))
    goal = stored["goal"] | {"approach": next(iter(stored["goal"]["spans"]))}
    task = Task.parse(stored | {"goal": goal, "stop": Formula.trace({"obs": obs}, {"cmd": stored["safe"]})})
    if task.name not in _VEHICLES or not _VEHICLE_SIGNALS.issubset(names(task.observations)):
        return task
    from auvdock.problems.docking.stopping import on_any_heading, stopping  # only these bundles pay for the import

    def brake(seen: Named) -> list[Symbol]:
        return list(ca.vertsplit(task.hold.function(column(list(seen.values())))))

    hold = on_any_heading(brake)
    tow_speed = max(task.scenario(task.hardest).offset.get("dock_speed", [0]))
    laws = {"hold": hold, "stop": stopping(hold, task.commands[0].high, task.commands[1].high, tow_speed)}
    return task.but(
        observations=[signal.but(angle=signal.name in _ANGLES) for signal in task.observations],
        **{
            name: Formula.trace({"obs": obs}, {"cmd": law(by_name(task.observations, obs))})
            for name, law in laws.items()
        },
    )
