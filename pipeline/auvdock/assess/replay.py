"""Feeds a recorded mission through a bundle's C."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from os import PathLike
from pathlib import Path

import numpy as np

from auvdock.assess.isolated import IsolatedPilot
from auvdock.bundle import Bundle, Folder, load
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput, CheckFailed
from auvdock.core.guard import Status
from auvdock.core.progress import Progress
from auvdock.core.record import Array, Record
from auvdock.core.signal import names
from auvdock.logs import Log, MappingLike, write_commands
from auvdock.logs.mission import Mission, read_mission
from auvdock.logs.timing import Gap
from auvdock.targets import probes

_ROWS_A_CALL = 4096


class Difference(Record):
    """Between one command as logged and as replayed."""

    name: str
    unit: str
    compared: int  # rows
    differing: int
    largest: float
    first_line: int | None  # on which they differ, or the message's number


class Replay(Record):
    rows: int  # of the result: the steps of the C
    out: str
    parameters: dict[str, float] = {}  # that were used in place of the design's
    period: float | None  # the controller's, if a problem is attached
    logged_period: float | None  # if the log has times; of the signal that it has most often
    resampled: bool = False  # the log did not have a row a period
    gaps: tuple[Gap, ...]  # the first hundred
    statuses: dict[str, int]  # rows that raised each
    modes: dict[str, int] = {}  # rows in each, if the controller has modes
    differences: tuple[Difference, ...]
    findings: tuple[str, ...]  # one line each: a wrong rate, gaps, rows out of order, commands that differ
    notes: tuple[str, ...] = ()  # on reading the log: what was converted, assumed or left out
    passed: bool  # there are no findings


def replay(
    bundle: Folder | Bundle,
    log: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    handover: Sequence[float] | None = None,
    tolerance: float = probes.TOLERANCE,
    *,
    mapping: MappingLike = None,
    period: float | None = None,
    parameters: Mapping[str, float] | None = None,
) -> Replay:
    """Reset the C, step it once for each period of `log`, and write its commands to `out`, by default beside the log.

    `handover` is where the actuators were at the start, by default the problem's. A logged command agrees within
    `tolerance` of half its range. `mapping` gives the log's own columns: a table, or a TOML file such as a project's.
    `period` is for a policy with no problem attached. `parameters` are given to the C's setter after each reset.
    """
    bundle, log = load(bundle).tuned(parameters), Path(log)
    controller, task = bundle.controller, bundle.controller.task
    if handover is None:
        handover = task.handover if task else [0.0] * len(controller.commands)
    if len(handover) != len(controller.commands) or not np.isfinite(handover).all():
        raise BadInput(f"the hand-over needs one finite value for each of {', '.join(names(controller.commands))}")
    if not 0 <= tolerance < np.inf:
        raise BadInput(f"the tolerance must be a share of zero or more, not {tolerance:g}")
    if period is not None and (not 0 < period < np.inf or (task and period != task.period)):
        raise BadInput(f"the period must be {f'that of the task, {task.period:g} s' if task else 'above zero'}")
    period = task.period if task else period
    with IsolatedPilot(controller, bundle.sources(), parameters=bundle.parameters) as pilot:
        mission = read_mission(log, controller, period, mapping)
        steps = mission.steps
        pilot.reset(np.array([handover]))
        cmd, status, *read = _step_through(pilot, _single(steps.values[:, : len(controller.observations)]), mission)
    ports = dict(zip(pilot.readable, read, strict=True))
    modes = _modes(controller, ports)
    out = Path(out) if out else _beside(log)
    write_commands(out, controller, steps.times, cmd, status, ports)

    differences = _differences(controller, steps, cmd, tolerance)
    differing = [
        f"{d.name} differs from the log in {d.differing:,} of {d.compared:,} rows, first on {steps.row} {d.first_line}"
        for d in differences
        if d.differing
    ]
    findings = mission.findings + steps.doubts + (mission.causes + differing if differing else [])
    return Replay(
        rows=len(cmd),
        out=str(out),
        parameters=bundle.parameters,
        period=period,
        logged_period=mission.logged_period,
        resampled=mission.resampled,
        gaps=tuple(mission.gaps),
        statuses={str(flag.name): count for flag in Status if (count := int(np.count_nonzero(status & flag.value)))},
        modes=modes,
        differences=tuple(differences),
        findings=tuple(findings),
        notes=tuple(steps.notes),
        passed=not findings,
    )


def _beside(log: Path) -> Path:
    named = log if log.stem else log.absolute()  # a bag's folder may be given as "."
    return named.with_name(f"{named.stem}.replay.csv")


def _single(values: Array) -> Array:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def _step_through(pilot: IsolatedPilot, obs: Array, mission: Mission) -> tuple[Array, ...]:
    """Every row goes to the one run, in turn. Short calls let an endless loop be found soon."""
    results, progress = [], Progress()
    starts = sorted({*range(0, len(obs), _ROWS_A_CALL), *mission.resets, *mission.wave_offs})
    for start, end in pairwise([*starts, len(obs)]):
        progress.say(f"replayed {start:,} of {len(obs):,} rows")
        if start in mission.resets:
            pilot.reset(mission.resets[start][None])
        if start in mission.wave_offs and "wave_off" in pilot.ports:
            pilot.order("wave_off")
        results.append(pilot.follow(obs[start:end]))
    return tuple(map(np.concatenate, zip(*results, strict=True)))


def _modes(controller: Controller, ports: dict[str, Array]) -> dict[str, int]:
    if "mode" not in ports:
        return {}
    choices = list(controller.ports["mode"].choices)
    if not np.isin(ports["mode"], range(len(choices))).all():
        raise CheckFailed("the C gave a mode that the saved controller does not have")
    return {choices[at]: count for at, count in Counter(ports["mode"].tolist()).items()}


def _differences(controller: Controller, log: Log, cmd: Array, tolerance: float) -> list[Difference]:
    logged = _single(log.values[:, len(controller.observations) :])
    errors = np.minimum(np.abs(logged.astype(float) - cmd), np.finfo(np.float32).max)
    beyond = errors > probes.tolerance(controller, cmd) * (tolerance / probes.TOLERANCE)
    return [
        Difference(
            name=command.name,
            unit=command.unit,
            compared=int(np.isfinite(error).sum()),
            differing=int(differs.sum()),
            largest=np.nanmax(error),
            first_line=log.lines[differs.argmax()] if differs.any() else None,
        )
        for command, error, differs in zip(controller.commands, errors.T, beyond.T, strict=True)
        if np.isfinite(error).any()
    ]
