"""One run of a task in C that stands alone: the emitted plant, inside the control period that `evaluate` flies."""

from collections.abc import Sequence
from itertools import accumulate

import casadi as ca
import numpy as np

from auvdock.codegen.expressions import statements
from auvdock.codegen.render import render
from auvdock.core.formula import Formula
from auvdock.core.record import Array
from auvdock.core.task import Task
from auvdock.simulation import outcomes
from auvdock.simulation.period import Period
from auvdock.simulation.updates import Update, Vectors


def drawn(period: Period, scenario: str, seeds: Sequence[int]) -> Array:
    """What the C loads to fly each of these runs, one row a run."""
    return np.vstack(period.start(period.task.scenario(scenario), np.array(seeds, np.uint64))).T


def simulator_name(task: Task) -> str:
    return f"{task.name}_simulator"


def simulator_files(period: Period) -> dict[str, str]:
    """The header and the source. They need the plant's C beside them."""
    task, name = period.task, simulator_name(period.task)
    added = {"sending": period.sizes["sent"], "verdict": 2}
    sizes = period.sizes | added
    symbols = period.symbols | {vector: ca.SX.sym(vector, size) for vector, size in added.items()}

    def send_command(v: Vectors) -> Vectors:
        return {"sending" if vector == "sent" else vector: value for vector, value in period.actuators.send(v).items()}

    def judge(v: Vectors) -> Vectors:
        now = ca.vertcat(outcomes.judge(task, v["truth"], v["t"]), v["t"])
        return {"verdict": ca.if_else(v["verdict"][0] == outcomes.FLYING, now, v["verdict"])}

    steps: list[Update] = [send_command, *period.substep, period.observe, judge, period.sensors.sense]
    updates = {step.__name__: statements(_traced(step, symbols)) for step in steps if step != period.integrate}
    state, conditions = period.draw(task.scenario(task.hardest), np.arange(0))
    loaded = [*state, *conditions]
    *offsets, n_drawn = accumulate((sizes[vector] for vector in loaded), initial=0)
    context = {
        "name": name,
        "plant": f"{task.name}_plant",
        "sizes": sizes,
        "offsets": dict(zip(loaded, offsets, strict=True)),
        "n_drawn": n_drawn,
        "updates": updates,
        "functions": set().union(*(update.functions for update in updates.values())),
        "substep": [step.__name__ for step in period.substep],
        "substeps": period.substeps,
        "noise_positions": period.sensors.noise_positions.tolist(),
        "noise_stride": period.sensors.noise_stride,
        "flying": outcomes.FLYING,
    }
    templates = {f"{name}.h": "simulator/header.h.j2", f"{name}.c": "simulator/source.c.j2"}
    return {file: render(template, **context) for file, template in templates.items()}


def _traced(update: Update, symbols: Vectors) -> Formula:
    return Formula.trace(symbols, {f"next_{vector}": value for vector, value in update(symbols).items()})
