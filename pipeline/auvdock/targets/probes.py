"""How close the C must be to the reference, and the cases that its self-test replays."""

import numpy as np

from auvdock.codegen.controller import Probe, SelfTest
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.core.guard import Status
from auvdock.core.record import Array
from auvdock.core.signal import ranges
from auvdock.targets.reference import ReferencePilot
from auvdock.targets.rounding import ShakenReferences

TOLERANCE = 1e-4
_CANDIDATES, _PROBES = 256, 6
_EPISODE_CANDIDATES, _EPISODES = 16, 2  # for a network with memory. The second shows that a reset clears it
_EPISODE_STEPS, _EPISODE_NUMBERS = (6, 32), 2048  # the least and most steps, and the observed numbers to aim for
_WANDER, _CALMEST = 0.002, 0.1
_REPEATS = 5  # a network rounds anew each time, and a tie must not get through by luck
_ROUNDINGS, _ROUNDING = 4, 2e-6  # a probe must keep its answer when every result is off by this share


def tolerance(controller: Controller, cmd: Array) -> Array:
    """The error allowed on each of the reference's commands `cmd`: a share of half its range or, where it has no
    range, of the largest command of that step, and at least of 1.
    """
    low, high = ranges(controller.commands)
    size = np.maximum(1.0, np.abs(cmd).max(axis=-1, keepdims=True))
    return TOLERANCE * np.where(np.isfinite(high - low), (high - low) / 2, size)


def make_selftest(controller: Controller) -> SelfTest:
    """A few runs whose commands differ as much as possible, and none of which is near a tie."""
    rng = np.random.default_rng(0)
    steps, count, kept = 2 if controller.task else 1, _CANDIDATES, _PROBES
    if controller.remembers:
        steps = int(np.clip(_EPISODE_NUMBERS // len(controller.observations), *_EPISODE_STEPS))
        count, kept = _EPISODE_CANDIDATES, _EPISODES
    last = _typical(rng, *ranges(controller.commands), (count,))
    obs = _typical(rng, *ranges(controller.observations), (steps, count))
    if controller.remembers and controller.monitored:  # or the monitor would soon take the law out of the loop
        obs = (obs[0] + _WANDER * np.cumsum(obs, axis=0)).round(5)

    def answers(pilot: ReferencePilot) -> tuple[Array, Array]:
        pilot.reset(last)
        cmd, status = zip(*(pilot.step(now) for now in obs), strict=True)
        return np.array(cmd), np.array(status)

    cmd, status = answers(ReferencePilot(controller))
    allowed = tolerance(controller, cmd)
    steady = (status & Status.FAULT == 0).all(axis=0)
    references = ShakenReferences(controller, _ROUNDING)
    spread = np.zeros_like(cmd)
    for pilot in [references[number] for number in range(_ROUNDINGS)] * _REPEATS:
        shaken, shaken_status = answers(pilot)
        spread, steady = np.maximum(spread, np.abs(shaken - cmd)), steady & (shaken_status == status).all(axis=0)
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
    for _ in range(kept):
        picked.append(candidates[at := distance.argmax()])
        distance = np.minimum(distance, np.abs(points - points[at]).sum(axis=1))
    probes = [
        Probe(last=last[at].tolist(), obs=obs[:, at].tolist(), cmd=cmd[:, at].tolist(), status=status[:, at].tolist())
        for at in dict.fromkeys(picked)
    ]
    return SelfTest(probes=tuple(probes), tolerance=allowed[:, picked].max(axis=(0, 1)).tolist())


def _typical(rng: np.random.Generator, low: Array, high: Array, shape: tuple[int, ...]) -> Array:
    """Short decimals at every distance from the value nearest zero, since far from it most commands saturate."""
    low, high = (
        np.where(np.isfinite(low), low, np.minimum(high, 0) - 3),
        np.where(np.isfinite(high), high, np.maximum(low, 0) + 3),
    )
    centre = np.clip(0, low, high)
    anywhere = rng.uniform(low, high, (*shape, len(low)))
    return np.asarray((centre + (anywhere - centre) * rng.uniform(0.05, 1, (*shape, 1))).round(3))
