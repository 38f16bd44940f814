"""A controller as a model for co-simulation."""

import dataclasses
import math

from auvdock.bundle import Bundle
from auvdock.core.guard import Status
from auvdock.export.fmu.description import Model, Variable
from auvdock.export.sources import checked_sources


def controller_model(bundle: Bundle) -> Model:
    controller, task = bundle.controller, bundle.controller.task
    unconnected = math.nan if task and task.sensors else 0.0  # where readings come and go, zero would be one
    flags = ", ".join(f"{flag.name} {flag.value}" for flag in Status)
    groups = {
        "obs": [Variable.of(signal, "input", unconnected) for signal in controller.observations],
        "cmd": [Variable.of(command, "output") for command in controller.commands],
        "status": [Variable("status", "output", meaning=f"0, or a sum of: {flags}", integer=True)],
    }
    if task:
        groups["handover"] = [
            dataclasses.replace(Variable.of(at, "parameter", value, "handover_"), low=at.low, high=at.high)
            for at, value in zip(task.commands, task.handover, strict=True)
        ]
    if tunables := controller.tunables:
        starts = {name: at.value for name, at in tunables.items()} | bundle.parameters
        groups["tuning"] = [
            Variable(name, "parameter", at.unit, at.meaning, starts[name], at.low, at.high, tunable=True)
            for name, at in tunables.items()
        ]
    period, edits = task.period if task else None, ", whose C may have been edited" if bundle.edited else ""
    return Model(
        name=controller.name,
        summary=f"{controller.kind} controller {bundle.fingerprint}{edits}",
        groups=groups,
        sources=checked_sources(bundle),
        template="fmu/controller.c.j2",
        context={"period": period},
        period=period,
        duration=task.timeout if task else None,
    )
