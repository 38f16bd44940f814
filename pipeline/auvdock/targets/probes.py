"""How close the C must be to the reference, and the cases that its self-test replays."""

import numpy as np

from auvdock.codegen.controller import Probe, SelfTest
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.core.guard import Status
from auvdock.core.record import Array
from auvdock.core.rounding import significant
from auvdock.core.signal import ranges
from auvdock.core.stages import Network
from auvdock.targets.probe_inputs import candidate_runs
from auvdock.targets.reference import ReferencePilot
from auvdock.targets.rounding import FINE_SHARE, ShakenReferences

TOLERANCE = 1e-4
_PROBES, _EPISODES = 6, 2  # the latter for a network with memory; the second shows that a reset clears it
_CALMEST = 0.1
_REPEATS = 5  # a network rounds anew each time, and a tie must not get through by luck
_ROUNDINGS, _ROUNDING = 4, 2e-6  # a probe must keep its answer when every result is off by this share
# A filter's first fix, like a solver's first plan, subtracts numbers that differ by little more than single precision
# holds. So it gets errors nearer to the true ones, from more references, none of which mirrors another.
_FINE_ROUNDINGS = range(0, 16, 2)
_SPREADS = 4  # times what those references miss by, which the C may miss by too
_SMALL = 0.01  # a port's value below this gets the tolerance of this


def tolerance(controller: Controller, cmd: Array) -> Array:
    """The error allowed on each of the reference's commands `cmd`: a share of half its range or, where it has no
    range, of the largest command of that step, and at least of 1.
    """
    low, high = ranges(controller.commands)
    size = np.maximum(1.0, np.abs(cmd).max(axis=-1, keepdims=True))
    return TOLERANCE * np.where(np.isfinite(high - low), (high - low) / 2, size)


def make_selftest(controller: Controller) -> SelfTest:
    """A few runs whose commands differ as much as possible, and none of which is near a tie."""
    last, obs = candidate_runs(controller)

    def answers(pilot: ReferencePilot) -> tuple[Array, Array, Array]:
        pilot.reset(last)
        cmd, status = zip(*(pilot.step(now) for now in obs), strict=True)
        ports = np.column_stack([np.empty((len(last), 0)), *map(pilot.read, pilot.readable)])
        return np.array(cmd), np.array(status), ports

    cmd, status, ports = answers(ReferencePilot(controller))
    allowed = tolerance(controller, cmd)
    steady = (status & Status.FAULT == 0).all(axis=0)
    references = ShakenReferences(controller, FINE_SHARE if controller.carries_rounding else _ROUNDING)
    has_network = any(isinstance(stage, Network) for stage in controller.all_stages.values())
    numbers = _FINE_ROUNDINGS if controller.carries_rounding else range(_ROUNDINGS)
    repeats = _REPEATS if has_network and not controller.carries_rounding else 1
    spread, port_spread = np.zeros_like(cmd), np.zeros_like(ports)
    for pilot in [references[number] for number in numbers] * repeats:
        shaken, shaken_status, shaken_ports = answers(pilot)
        spread, steady = np.maximum(spread, np.abs(shaken - cmd)), steady & (shaken_status == status).all(axis=0)
        port_spread = np.maximum(port_spread, np.abs(shaken_ports - ports))
    port_tolerance = _SPREADS * port_spread + TOLERANCE * np.maximum(np.abs(ports), _SMALL)
    unrest = (spread / allowed).max(axis=(0, 2))
    if references.is_coarse and steady.any():  # a level may tip in every run, so the calmest set the tolerance
        steady &= unrest <= max(1, np.quantile(unrest[steady], _CALMEST))
        allowed = allowed + 2 * spread
    else:
        steady &= unrest <= 10
    if not steady.any():
        raise BadInput(f"{controller.name} gives no finite, repeatable command for ordinary observations")

    if controller.remembers:  # episodes in which the law itself has the command for longest
        ordinary = (status == 0).sum(axis=0)
        steady &= ordinary >= np.median(ordinary[steady])
    candidates = np.flatnonzero(steady)
    points = (cmd / allowed)[:, candidates].transpose(1, 0, 2).reshape(len(candidates), -1)
    picked, distance = [], np.full(len(candidates), np.inf)
    for _ in range(_EPISODES if controller.remembers else _PROBES):
        picked.append(candidates[at := distance.argmax()])
        distance = np.minimum(distance, np.abs(points - points[at]).sum(axis=1))
    allowed = np.maximum(allowed, _SPREADS * spread) if controller.carries_rounding else allowed
    given = np.where(np.isnan(obs), np.array(None), obs)
    probes = [
        Probe(
            last=last[at].tolist(),
            obs=given[:, at].tolist(),
            cmd=cmd[:, at].tolist(),
            status=status[:, at].tolist(),
            ports=ports[at].tolist(),
            port_tolerance=tuple(significant(value, 2) for value in port_tolerance[at]),
        )
        for at in dict.fromkeys(picked)
    ]
    return SelfTest(probes=tuple(probes), tolerance=allowed[:, picked].max(axis=(0, 1)).tolist())
