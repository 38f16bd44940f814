"""Feeds a recorded mission through a bundle's C."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from auvdock.assess.isolated import IsolatedPilot
from auvdock.assess.logs import Log, read_log, write_commands
from auvdock.bundle import Bundle, Folder, load
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.core.guard import Status
from auvdock.core.progress import Progress
from auvdock.core.record import Array, Record
from auvdock.core.signal import names
from auvdock.targets import probes

_RATE_WITHIN = 0.03  # of the period
_GAPS_LISTED = 100
_ROWS_A_CALL = 4096


class Gap(Record):
    line: int  # of the row after it
    seconds: float


class Difference(Record):
    """Between one command as logged and as replayed."""

    name: str
    unit: str
    compared: int  # rows
    differing: int
    largest: float
    first_line: int | None  # on which they differ


class Replay(Record):
    rows: int
    out: str
    period: float | None  # the controller's, if a problem is attached
    logged_period: float | None  # if the log has times
    gaps: tuple[Gap, ...]  # the first hundred
    statuses: dict[str, int]  # rows that raised each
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
) -> Replay:
    """Reset the C, step it once for each row of `log`, and write its commands to `out`, by default beside the log.

    `handover` is where the actuators were at the start, by default the problem's. A logged command agrees within
    `tolerance` of half its range.
    """
    bundle, log = load(bundle), Path(log)
    controller, task = bundle.controller, bundle.controller.task
    if handover is None:
        handover = task.handover if task else [0.0] * len(controller.commands)
    if len(handover) != len(controller.commands) or not np.isfinite(handover).all():
        raise BadInput(f"the hand-over needs one finite value for each of {', '.join(names(controller.commands))}")
    if not 0 <= tolerance < np.inf:
        raise BadInput(f"the tolerance must be a share of zero or more, not {tolerance:g}")
    with IsolatedPilot(controller, bundle.sources()) as pilot:
        recorded = read_log(log, controller)
        pilot.reset(np.array([handover]))
        cmd, status = _step_through(pilot, recorded.obs)
    out = Path(out) if out else log.with_name(f"{log.stem}.replay.csv")
    write_commands(out, controller, recorded.times, cmd, status)

    period = task.period if task else None
    logged_period, gaps, findings = _timing(recorded, period)
    differences = _differences(controller, recorded, cmd, tolerance)
    findings += recorded.doubts
    findings += [
        f"{d.name} differs from the log in {d.differing:,} of {d.compared:,} rows, first on line {d.first_line}"
        for d in differences
        if d.differing
    ]
    return Replay(
        rows=len(cmd),
        out=str(out),
        period=period,
        logged_period=logged_period,
        gaps=tuple(gaps),
        statuses={str(flag.name): count for flag in Status if (count := int(np.count_nonzero(status & flag.value)))},
        differences=tuple(differences),
        findings=tuple(findings),
        notes=tuple(recorded.notes),
        passed=not findings,
    )


def _step_through(pilot: IsolatedPilot, obs: Array) -> tuple[Array, Array]:
    """Every row goes to the one run, in turn. Short calls let an endless loop be found soon."""
    results, progress = [], Progress()
    for at in range(0, len(obs), _ROWS_A_CALL):
        rows = obs[at : at + _ROWS_A_CALL]
        progress.say(f"replayed {at:,} of {len(obs):,} rows")
        results.append(pilot.step(rows, np.zeros(len(rows), int)))
    cmd, status = map(np.concatenate, zip(*results, strict=True))
    return cmd, status


def _timing(log: Log, period: float | None) -> tuple[float | None, list[Gap], list[str]]:
    """The log's own period, its gaps, and what is wrong with them."""
    if log.times is None or len(log.times) < 2:
        return None, [], []
    steps, lines, findings = np.diff(log.times), log.lines[1:], []
    if (steps <= 0).any():
        stalled = lines[steps <= 0]
        findings.append(f"time stands still or goes back in {len(stalled):,} of the rows, first on line {stalled[0]}")
    if not (steps > 0).any():
        return None, [], findings
    usual = np.quantile(steps[steps > 0], 0.5, method="lower")
    late = steps > 1.5 * usual
    logged = float(steps[(steps > 0) & ~late].mean())
    if period and abs(logged / period - 1) > _RATE_WITHIN:
        findings.append(
            f"wrong rate: the log has a period of {logged:.4g} s ({1 / logged:.4g} Hz), "
            f"and the controller one of {period:g} s ({1 / period:.4g} Hz){_unit_hint(logged / period)}"
        )
    gaps = [Gap(line=lines[at], seconds=steps[at]) for at in np.flatnonzero(late)[:_GAPS_LISTED]]
    if gaps:
        count = "1 gap" if late.sum() == 1 else f"{late.sum():,} gaps"
        findings.append(f"{count} in time; the longest, {steps.max():.4g} s, ends on line {lines[steps.argmax()]}")
    return logged, gaps, findings


def _unit_hint(ratio: float) -> str:
    """For a period so many times too long that the log's times are hardly seconds."""
    unit = {1: "ms", 2: "us", 3: "ns"}.get(round(np.log10(ratio) / 3))
    return f"; if its times are in {unit}, call their column 'time [{unit}]'" if unit else ""


def _differences(controller: Controller, log: Log, cmd: Array, tolerance: float) -> list[Difference]:
    errors = np.minimum(np.abs(log.cmd.astype(float) - cmd), np.finfo(np.float32).max)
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
