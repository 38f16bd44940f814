"""A controller to its header, its source and its CMake target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from auvdock.codegen.expressions import statements
from auvdock.codegen.render import identifiers, render
from auvdock.codegen.table import table_view
from auvdock.core.controller import Controller, Network, Stage, Table, ports
from auvdock.core.errors import require_known
from auvdock.core.formula import Formula
from auvdock.core.guard import Guard, Status
from auvdock.core.record import Record
from auvdock.core.signal import names

TARGETS = ("host", "aarch64", "cortex-m4f", "cortex-m7")


class Probe(Record):
    """One case of the self-test: a reset with `last`, then a step for each of `obs`."""

    last: tuple[float, ...]
    obs: tuple[tuple[float, ...], ...]
    cmd: tuple[tuple[float, ...], ...]
    status: tuple[int, ...]


class SelfTest(Record):
    probes: tuple[Probe, ...]
    tolerance: tuple[float, ...]  # for each command


@dataclass(frozen=True)
class StageView:
    name: str
    type: str
    reads: list[str]
    writes: dict[str, int]
    body: Any  # what the template of this type prints; its `functions` are the elementary functions that it calls


def controller_files(controller: Controller, fingerprint: str, selftest: SelfTest, target: str) -> dict[str, str]:
    require_known("target", [target], TARGETS)
    guard, task = Guard.of(controller), controller.task
    stages = [_view(name, stage, target) for name, stage in controller.stages.items()]
    helpers = {"seed": controller.seed, "arrival": guard.arrival, "hold": task.hold if task else None}
    formulas = {name: statements(formula) for name, formula in helpers.items() if formula}
    obs, cmd = identifiers(names(controller.observations)), identifiers(names(controller.commands))
    memory = identifiers(controller.memory)
    context = {
        "controller": controller,
        "name": controller.name,
        "NAME": controller.name.upper(),
        "fingerprint": fingerprint,
        "target": target,
        "task": task,
        "guard": guard,
        "has_range": np.isfinite([guard.obs_low, guard.obs_high]).any(),
        "has_limits": np.isfinite([guard.cmd_low, guard.cmd_high]).any(),
        "has_slew": np.isfinite(guard.most_change).any(),
        "status": Status,
        "selftest": selftest,
        "stages": stages,
        "formulas": formulas,
        "functions": set().union(*(body.functions for body in (*formulas.values(), *(s.body for s in stages)))),
        "words": {"obs": obs, "cmd": cmd, "last": cmd, "memory": memory, "next": memory},
    }
    return {
        f"{controller.name}.h": render("controller/header.h.j2", **context),
        f"{controller.name}.c": render("controller/source.c.j2", **context),
        "CMakeLists.txt": render("controller/CMakeLists.txt.j2", **context),
    }


def _view(name: str, stage: Stage, target: str) -> StageView:
    reads, writes = ports(stage)
    match stage:
        case Formula():
            body = statements(stage)
            return StageView(name, stage.type, body.reads, writes, body)
        case Network():
            from auvdock.codegen.network import network_view  # loads protobuf, which other stages do without

            return StageView(name, stage.type, reads, writes, network_view(stage, target))
        case Table():
            return StageView(name, stage.type, reads, writes, table_view(stage))
