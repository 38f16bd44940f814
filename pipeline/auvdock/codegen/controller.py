"""A controller to its header, its source and its CMake target."""

import numpy as np

from auvdock.codegen.parameters import parameter_views
from auvdock.codegen.portable import without_extensions
from auvdock.codegen.ports import header_numbers, port_views
from auvdock.codegen.render import identifiers, render, render_c
from auvdock.codegen.sections import sections
from auvdock.codegen.stages import Program
from auvdock.core.controller import Controller
from auvdock.core.errors import require_known
from auvdock.core.guard import Guard, Status
from auvdock.core.record import Record
from auvdock.core.signal import names

TARGETS = ("host", "aarch64", "cortex-m4f", "cortex-m7")  # where C can run
TUNINGS = (*TARGETS, "portable")  # what it can be written for


class Probe(Record):
    """One case of the self-test: a reset with `last`, then a step for each of `obs`. None stands for a NaN."""

    last: tuple[float, ...]
    obs: tuple[tuple[float | None, ...], ...]
    cmd: tuple[tuple[float, ...], ...]
    status: tuple[int, ...]
    ports: tuple[float, ...] = ()  # all that they give after the last step
    port_tolerance: tuple[float, ...] = ()


class SelfTest(Record):
    probes: tuple[Probe, ...]
    tolerance: tuple[float, ...]  # for each command


def controller_files(controller: Controller, fingerprint: str, selftest: SelfTest, target: str) -> dict[str, str]:
    require_known("target", [target], TUNINGS)
    header_numbers(controller)
    guard, program = Guard.of(controller), Program(controller, target)
    context = {
        "controller": controller,
        "name": controller.name,
        "NAME": controller.name.upper(),
        "fingerprint": fingerprint,
        "target": target,
        "task": controller.task,
        "guard": guard,
        "has_range": np.isfinite([guard.obs_low, guard.obs_high]).any(),
        "has_limits": np.isfinite([guard.cmd_low, guard.cmd_high]).any(),
        "has_slew": np.isfinite(guard.most_change).any(),
        "has_last": bool(controller.task) or "last" in program.root.reads or program.root.has_state,
        "status": Status,
        "selftest": selftest,
        "program": program,
        "ports": port_views(controller),
        "parameters": parameter_views(controller),
        "elementary_functions": set().union(*(at.body.functions for at in program.functions if at.body)),
        "sections": sections,
        "words": {"obs": identifiers(names(controller.observations)), "cmd": identifiers(names(controller.commands))},
    }
    source = render_c("controller/source.c.j2", **context)
    return {
        f"{controller.name}.h": render_c("controller/header.h.j2", **context),
        f"{controller.name}.c": without_extensions(source) if target == "portable" else source,
        "CMakeLists.txt": render("controller/CMakeLists.txt.j2", **context),
    }
