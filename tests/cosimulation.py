"""FMUs, driven through FMPy by the names of their variables."""

import tempfile
from pathlib import Path

import fmpy
import numpy as np
from fmpy.fmi2 import FMU2Slave


class Slave:
    def __init__(self, path, **parameters):
        self.description = fmpy.read_model_description(str(path))
        self.variables = {variable.name: variable for variable in self.description.modelVariables}
        self.fmu = FMU2Slave(
            guid=self.description.guid,
            unzipDirectory=fmpy.extract(str(path), tempfile.mkdtemp(dir=Path.cwd())),
            modelIdentifier=self.description.coSimulation.modelIdentifier,
        )
        self.fmu.instantiate()
        self.fmu.setupExperiment(startTime=0.0)
        self.set(parameters, parameters.values())
        self.fmu.enterInitializationMode()
        self.fmu.exitInitializationMode()
        self.time = 0.0

    def named(self, causality):
        return [name for name, variable in self.variables.items() if variable.causality == causality]

    def set(self, names, values):
        self.fmu.setReal([self.variables[name].valueReference for name in names], list(map(float, values)))

    def get(self, names):
        return np.array([self[name] for name in names])

    def __getitem__(self, name):
        variable = self.variables[name]
        return (self.fmu.getReal if variable.type == "Real" else self.fmu.getInteger)([variable.valueReference])[0]

    def step(self, seconds):
        self.fmu.doStep(self.time, seconds)
        self.time += seconds


def couple(controller, plant, seconds):
    """Wired by name, and stepped one after the other until the run ends."""
    readings, commands = controller.named("input"), plant.named("input")
    while plant["outcome"] < 0:
        controller.set(readings, plant.get(readings))
        controller.step(seconds)
        plant.set(commands, controller.get(commands))
        plant.step(seconds)
    return plant["outcome"], plant["outcome_time"]
