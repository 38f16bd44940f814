"""A task's navigation filter alone, as compiled C, under a scripted pilot."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from auvdock import Controller, Fault, Formula, Port, State, save
from auvdock.core.formula import wrapped
from auvdock.core.signal import names
from auvdock.navigation import navigation
from auvdock.simulation.loop import Simulator

LONGEST = 1e6  # steps, so that one compiled simulator flies every length
AT_SEA = ("x_r", "y_r", "z_r", "theta_r", "psi_r", "x_dot", "y_dot", "z_dot", "q", "r", "abeam")


def filtering(task, pilot, folder, wanted=None):
    """`pilot(estimate)` gives the commands. `located` and `ages` can be read as ports too."""
    wanted = wanted or names(task.observations)
    block, estimate = navigation(task, wanted), ca.SX.sym("estimate", len(wanted))
    shown = {"located": ["located"], "ages": list(task.sensors)}
    ports = {f"shown_{name}": State(entries=each, next=name, port=Port(name=name)) for name, each in shown.items()}
    law = Formula.trace({"estimate": estimate}, {"cmd": pilot(dict(zip(wanted, ca.vertsplit(estimate), strict=True)))})
    stages = {"monitor": block.but(state=block.state | ports), "pilot": law}
    interface = {"observations": task.readings, "commands": task.commands, "task": task}
    return save(Controller(name="filter", kind="test", stages=stages, **interface), folder)


def passes_overhead(obs):
    """Makes for the mouth at speed, 2 m above it, and turns back after each pass."""
    bearing = wrapped(ca.atan2(obs["y_r"], obs["x_r"]) + obs["psi_r"] - 0.5) + 0.5
    dive = 0.4 * ca.tanh(0.3 * (obs["z_r"] - 2))
    return [80, dive - obs["theta_r"] + 0.5 * obs["q"], 0.3 * obs["r"] - 0.6 * bearing]


@dataclass
class Flown:
    """Indexed by period and run. `error` and `sigma` are by name."""

    error: dict
    sigma: dict
    truth: dict
    located: np.ndarray
    ages: np.ndarray
    status: np.ndarray

    def within(self, name, steps=slice(None)):
        """The share of the located steps whose error is within three standard deviations."""
        return (np.abs(self.error[name]) <= 3 * self.sigma[name])[steps][self.located[steps]].mean()

    def rms(self, name, steps=slice(None)):
        return np.sqrt(np.mean(self.error[name][steps][self.located[steps]] ** 2))


def flown(bundle, scenario, seconds, seeds, **changes):
    """Neither the goal nor a hazard ends a run. `changes` are to the task that is flown, and not to the filter's."""
    task = bundle.task
    far = task.goal.but(spans=dict.fromkeys(task.goal.spans, (1e6, 2e6)))
    simulator = Simulator(task.but(goal=far, hazards=None, bounds=(), timeout=LONGEST * task.plant.step, **changes))
    history = simulator.fly(bundle.pilot(), scenario, seeds, record=True, periods=round(seconds / task.period)).history
    signals, truth = bundle.controller.ports["estimate"].signals, by_column(task.observations, history.truth)
    estimate = by_column(signals, history.ports["estimate"])
    error = {at.name: estimate[at.name] - truth[at.name] for at in signals}
    error |= {at.name: (error[at.name] + np.pi) % (2 * np.pi) - np.pi for at in signals if at.angle}
    sigma, located = by_column(signals, history.ports["uncertainty"]), history.ports["located"][..., 0] > 0
    return Flown(error, sigma, truth, located, history.ports["ages"], history.status.astype(int))


def by_column(signals, array):
    return dict(zip(names(signals), np.moveaxis(array, -1, 0), strict=True))


def failing(scenario, sensor, kind="dropout", at=0, lasts=1e6, **fields):
    fault = Fault(kind=kind, observations=[sensor], at=at, lasts=lasts, **fields)
    return scenario.but(faults=scenario.faults | {f"{kind}_{sensor}": fault})
