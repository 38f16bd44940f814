"""A plant, with the actuators and the sensors of one run, as a model for co-simulation."""

from collections.abc import Mapping

import numpy as np

from auvdock.core.task import Task
from auvdock.export.fmu.description import Model, Variable
from auvdock.export.simulator import drawn, simulator_files, simulator_name
from auvdock.simulation import draws
from auvdock.simulation.outcomes import FLYING, outcome_names
from auvdock.simulation.period import Period


def plant_model(task: Task, sources: Mapping[str, str], scenario: str, seed: int) -> Model:
    plant, period = task.plant, Period(task, [task.scenario(scenario)])
    start, parameters = (at[:, 0] for at in draws.starts(task, task.scenario(scenario), np.array([seed], np.uint64)))
    endings = ", ".join(f"{at} {name}" for at, name in enumerate(outcome_names(task)))
    groups = {  # they begin as a controller's do, so that a name that is taken changes alike in both
        "obs": [Variable.of(signal, "output") for signal in task.readings],
        "cmd": [Variable.of(at, "input", value) for at, value in zip(task.commands, task.handover, strict=True)],
        "state": [Variable.of(signal, "output") for signal in plant.states],
        "verdict": [
            Variable("outcome", "output", meaning=f"{FLYING} until the run ends, then: {endings}", integer=True),
            Variable("outcome_time", "output", "s", "how long the run has lasted, until it ends"),
        ],
        "param": [Variable.of(at, "parameter", value) for at, value in zip(plant.parameters, parameters, strict=True)],
        "start": [Variable.of(at, "parameter", value, "start_") for at, value in zip(plant.states, start, strict=True)],
    }
    run = {"simulator": simulator_name(task), "seed": seed, "drawn": drawn(period, scenario, [seed])[0].tolist()}
    ideal_sensors = not task.sensors and not any(period.sensors.structure)
    return Model(
        name=f"{task.name}_plant",
        summary=f"the plant of {task.name}, in run {seed} of the scenario {scenario}",
        groups=groups,
        sources={**sources, **simulator_files(period)},
        template="fmu/plant.c.j2",
        context=run | {"ideal_sensors": ideal_sensors},
        period=task.period,
        duration=task.timeout,
    )
