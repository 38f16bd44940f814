"""An imported network as a controller: alone, or between a problem's observations and its commands."""

from typing import Any, Literal

import casadi as ca
import numpy as np
import onnx

from auvdock.core.controller import LAW, Controller
from auvdock.core.errors import BadInput, require_known
from auvdock.core.formula import Formula
from auvdock.core.record import Array
from auvdock.core.signal import Actuator, Signal, names, ranges
from auvdock.core.stages import Block, Network, Stage, State
from auvdock.core.task import Task
from auvdock.networks.bounds import output_bounds
from auvdock.networks.choosing import Rows, choice_stages
from auvdock.networks.domains import input_domain, type_limits
from auvdock.networks.half import widened
from auvdock.networks.lowering import lower
from auvdock.networks.memory import initial_memory
from auvdock.networks.ports import Port, memory_ports, observed_ports

Actions = Literal["physical", "scaled", "discrete"] | Rows
POLICY = "policy"  # the name of its stage
_MOST_CHOICES = 256
_SAME_LIMIT = 0.01  # as a share of a command's range


def imported_controller(
    model: onnx.ModelProto,
    name: str,
    task: Task | None,
    actions: Actions | None,
    source: str,
    typed: list[Port] | None = None,
) -> Controller:
    """`model` is one step of a policy. `actions` is "physical", "scaled" or the rows to choose from.

    If it is None, the output is taken to be physical, unless it has limits of its own that are not the task's.
    `typed` is the input as its source knows it, if the model takes it all as floats.
    """
    model = widened(model)
    data, output, ports = model.SerializeToString(), model.graph.output[0].name, observed_ports(model.graph)
    initial = initial_memory(model.graph)
    size = lower(data)[-1].size - initial.size
    origin: dict[str, Any] = {"source": source, "exporter": f"{model.producer_name} {model.producer_version}".strip()}
    origin |= {"output": output} | ({"memory": [at.name for at in memory_ports(model.graph)]} if initial.size else {})
    network = Network(source="obs", target="cmd", size=size, memory="memory" if initial.size else None, data=data)
    if isinstance(actions, str):
        require_known("kind of actions", [actions], ["physical", "scaled", "discrete"])
    is_physical = actions is None or (isinstance(actions, str) and actions == "physical")
    if task is None:
        if not is_physical:
            raise BadInput("actions that are scaled or discrete need a problem's commands; add --project")
        labels = [label for port in ports for label in _labels(port.name, port.size)]
        domains = zip(labels, *input_domain(data, typed or ports), strict=True)
        observations = [Signal(name=label, low=low, high=high) for label, low, high in domains]
        commands = [Actuator(name=label) for label in _labels(output, size)]
        alone = _law({POLICY: network}, initial, size) if initial.size else {POLICY: network}
        interface = {"observations": observations, "commands": commands, "stages": alone}
        return Controller.parse({"name": name, "kind": "imported", "origin": origin} | interface)

    _require_observations(task, ports)
    if (is_physical or isinstance(actions, str)) and size != len(task.commands):
        raise BadInput(
            f"the output {output!r} has a size of {size}, but {task.name} commands {', '.join(names(task.commands))}; "
            "if it is a choice among commands, add --actions discrete"
        )
    stages: dict[str, Stage] = {POLICY: network}
    if actions is None:
        _require_limits(task, *(bounds[:size] for bounds in output_bounds(lower(data)[-1])))
    elif not is_physical:
        stages[POLICY] = network.but(target="action", data=data)
        stages |= _scaling(task) if isinstance(actions, str) else _choosing(task, size, actions)
    interface = {"observations": task.observations, "commands": task.commands, "task": task}
    law = _law(stages, initial, len(task.commands))
    return Controller.parse({"name": name, "kind": "imported", "origin": origin, "stages": law} | interface)


def _law(stages: dict[str, Stage], initial: Array, commands: int) -> dict[str, Stage]:
    """The memory is one vector, so that it moves on whole or not at all."""
    state = {"memory": State(entries=("",) * initial.size, next="next")} if initial.size else {}
    reset = Formula.trace({"last": ca.SX.sym("last", commands)}, {"memory": initial}) if initial.any() else None
    return {LAW: Block(stages=stages, results=("cmd",), state=state, reset=reset)}


def _require_observations(task: Task, ports: list[Port]) -> None:
    if sum(port.size for port in ports) != len(task.observations):
        taken = " and ".join(f"{port.size} in {port.name!r}" for port in ports)
        seen = ", ".join(names(task.observations))
        frames, rest = divmod(ports[0].size, len(task.observations))
        hint = f"; for stacked frames pass --frames {frames}, or a live model's environment" * (frames > 1 and not rest)
        raise BadInput(f"the network's inputs are {taken}, but {task.name} has {len(task.observations)}: {seen}{hint}")
    for signal, low, high in zip(task.observations, *type_limits(ports), strict=True):
        if signal.low < low or signal.high > high:
            raise BadInput(
                f"the network takes whole numbers from {low:g} to {high:g}, but {signal.name} is from {signal.low:g} "
                f"to {signal.high:g}; export it with float32 inputs"
            )


def _require_limits(task: Task, lows: Array, highs: Array) -> None:
    """A tanh that was trained as a share of full thrust would be flown as 1 N m."""
    for command, low, high in zip(task.commands, lows, highs, strict=True):
        allowed = _SAME_LIMIT * (command.high - command.low)
        is_bounded = -np.inf < low < high < np.inf
        if is_bounded and max(abs(low - command.low), abs(high - command.high)) > allowed:
            raise BadInput(
                f"its output for {command.name} stays between {low:.3g} and {high:.3g}, but the limits of that are "
                f"{command.low:.3g} and {command.high:.3g}; say what it is with --actions scaled, physical or discrete"
            )


def _labels(tensor: str, size: int) -> list[str]:
    return [tensor] if size == 1 else [f"{tensor}[{index}]" for index in range(size)]


def _scaling(task: Task) -> dict[str, Stage]:
    (low, high), action = ranges(task.commands), ca.SX.sym("action", len(task.commands))
    return {"scale": Formula.trace({"action": action}, {"cmd": (low + high) / 2 + action * ((high - low) / 2)})}


def _choosing(task: Task, size: int, rows: Rows) -> dict[str, Stage]:
    """The network gives the index of a row, or a score for each, of which the first best wins."""
    if not 2 <= len(rows) <= _MOST_CHOICES or any(np.shape(row) != (len(task.commands),) for row in rows):
        raise BadInput(f"the actions must be 2 to {_MOST_CHOICES} rows of {', '.join(names(task.commands))}")
    if size not in (1, len(rows)):
        raise BadInput(
            f"the output has a size of {size}, so it is neither an index nor a score for {len(rows)} actions"
        )
    return choice_stages("action", size, rows, "cmd")
