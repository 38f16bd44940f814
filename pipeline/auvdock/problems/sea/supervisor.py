"""The mission's supervisor as a stage: its mode, who flies in that mode, and what they are shown."""

import enum
from collections.abc import Sequence
from types import SimpleNamespace

import casadi as ca

from auvdock.core.formula import Formula, Symbol, clip, column
from auvdock.core.plant import Named
from auvdock.core.signal import Signal, by_name, names, ranges
from auvdock.core.stages import Block, Layout, Port, State, with_parameters
from auvdock.core.symbols import at_most, entries, every, first_of, no, some, symbols
from auvdock.core.task import Task
from auvdock.core.tunable import Tunable
from auvdock.problems.sea.autopilot import FULL_AHEAD, escape
from auvdock.problems.sea.entry import entry_thresholds, predict
from auvdock.problems.sea.modes import MEANINGS, Mode, decide, mode_thresholds
from auvdock.problems.sea.pattern import Pattern, virtual_dock
from auvdock.supervision.ending import mode_port


class Pilot(enum.IntEnum):
    """What gives the command."""

    LAW = 0
    AUTOPILOT = 1
    HOLD = 2


_FLAGS = ("located", "confirmed", "suspect", "disputed", "signal_lost")  # of the filter
_PROGRESS = ("side", "failures", "periods", "periods_in_mode", "periods_held_off", "periods_wary")
_HELD_OFF, _WARY = 10.0, 8.0  # s after a wave-off, and after the filter was contradicted
_STRAIGHT_FOR, _WAITING_TURN = 3.0, 0.5  # s before it circles for a first fix, and rad
_PITCH_A_METRE, _PITCH_LEAD = 0.25, 0.6  # rad towards the safe height; s
_MOST_PERIODS = 1e7  # that are counted, which single precision does exactly


def supervisor(task: Task, pattern: Pattern, estimated: Sequence[Signal], seen: Sequence[Signal]) -> Block:
    """From the filter's results to `obs`, which has the signals `seen`, to who flies, and to the statuses."""
    settings = mode_thresholds(task, pattern) | entry_thresholds(task, pattern) | _upset_thresholds(pattern)
    sizes = dict.fromkeys(("estimate", "uncertainty"), len(estimated)) | {"ages": len(task.sensors)}
    sizes |= dict.fromkeys((*_FLAGS, "phase", "order"), 1)
    sizes |= {"progress": len(_PROGRESS), "thresholds": len(settings)}
    inputs = symbols(**sizes)
    obs, doubt = (by_name(estimated, inputs[name]) for name in ("estimate", "uncertainty"))
    [k], [kept] = entries(inputs["thresholds"], list(settings)), entries(inputs["progress"], _PROGRESS)
    kept.mode = inputs["phase"]

    n = SimpleNamespace(**{name: inputs[name] > 0 for name in _FLAGS})  # named in the C
    n.seconds, n.seconds_in_mode = kept.periods * task.period, kept.periods_in_mode * task.period
    n.waved_off = inputs["order"] > 0
    n.periods_held_off = ca.if_else(n.waved_off, _HELD_OFF / task.period, ca.fmax(kept.periods_held_off - 1, 0))
    n.held_off = n.periods_held_off > 0
    n.periods_wary = ca.if_else(n.disputed, _WARY / task.period, ca.fmax(kept.periods_wary - 1, 0))
    n.wary = n.periods_wary > 0
    predict(n, obs, doubt, _age_of_the_fix(task, inputs["ages"]), k)
    decide(n, obs, doubt, kept, k)
    n.periods_in_mode = ca.if_else(some(n.mode != kept.mode, n.waited), 0, kept.periods_in_mode + 1)
    counts = (at_most(count, _MOST_PERIODS) for count in (kept.periods + no(n.held_off), n.periods_in_mode))
    following = {
        "next_phase": n.mode,
        "next_progress": [n.side, n.failures, *counts, n.periods_held_off, n.periods_wary],
    }
    results = _guidance(n, obs, k, seen) | {"arrived": n.mode == Mode.ARRIVED, "aborted": n.spent}
    # The safe command would coast into the structure, so an entry or an escape is finished on dead reckoning.
    n.finishes = some(n.mode == Mode.ENTER, n.mode == Mode.GO_ROUND)
    results |= {
        "coasts": every(n.signal_lost, no(n.finishes)),
        "doubts": some(n.suspect, every(n.signal_lost, n.finishes)),
    }

    ordered = f"go round if that is still possible, and start no approach for {_HELD_OFF:g} s"
    wave_off = Port(name="wave_off", kind="order", meaning=ordered)
    block = Block(
        stages={"decisions": Formula.trace(inputs, results | following | {"next_order": 0}, vars(n))},
        results=tuple(results),
        state={
            "phase": State(entries=("mode",), next="next_phase", port=mode_port(MEANINGS)),
            "progress": State(entries=_PROGRESS, next="next_progress"),
            "order": State(entries=("wave_off",), next="next_order", port=wave_off),
        },
        layouts={"obs": Layout(entries=tuple(names(seen))), "demand": Layout(entries=("ahead", "pitch", "turn"))},
    )
    return with_parameters(block, "thresholds", settings, "supervisor")


def _upset_thresholds(pattern: Pattern) -> dict[str, Tunable]:
    pitch, seabed = pattern.rules.steepest, pattern.dock.seabed
    then = "at which the autopilot takes over from the law"
    return {
        "steepest_pitch": Tunable.between(0.7 * pitch, 0.3 * pitch, 0.9 * pitch, "rad", f"the pitch {then}"),
        "deepest": Tunable.between(seabed / 3, 0, 2 * seabed / 3, "m", f"the depth below the axis, in homing, {then}"),
    }


def _guidance(n: SimpleNamespace, obs: Named, k: SimpleNamespace, seen: Sequence[Signal]) -> dict[str, Symbol]:
    """The law sees the dock itself on the axis, and a virtual one elsewhere. The autopilot gets a `demand`."""
    now = {mode: n.mode == mode for mode in Mode}
    n.on_the_axis, n.loiters = some(now[Mode.APPROACH], now[Mode.ENTER]), some(now[Mode.WAIT], now[Mode.GAVE_UP])
    n.turn = ca.if_else(n.located, n.course + obs["psi_r"], _WAITING_TURN * (n.seconds > _STRAIGHT_FOR))
    virtual = virtual_dock(obs, n.turn, k.virtual_distance, k.height)
    shown = column([ca.if_else(n.on_the_axis, obs[name], virtual[name]) for name in names(seen)])

    # A law may meet turns that it was not designed on, or dive for the axis, so the autopilot recovers from any upset.
    n.too_steep = ca.fabs(_PITCH_LEAD * obs["q"] - obs["theta_r"]) > k.steepest_pitch
    n.too_deep = every(-obs["z_r"] > k.deepest, no(n.on_the_axis))
    n.upset = every(some(n.too_steep, n.too_deep), no(now[Mode.ENTER]))
    n.on_autopilot = some(n.loiters, now[Mode.GO_ROUND], n.upset)
    n.pitch = ca.if_else(every(now[Mode.WAIT], n.seconds <= _STRAIGHT_FOR), 0, -_PITCH_A_METRE * virtual["z_r"])
    level = column([FULL_AHEAD * no(n.loiters), n.pitch, virtual["psi_r"]])
    return {
        "obs": clip(shown, *ranges(seen)),
        "pilot": first_of((now[Mode.ARRIVED], Pilot.HOLD), (n.on_autopilot, Pilot.AUTOPILOT), otherwise=Pilot.LAW),
        "demand": ca.if_else(now[Mode.GO_ROUND], column(escape(n.side)), level),
        "on_the_axis": n.on_the_axis,
    }


def _age_of_the_fix(task: Task, ages: Symbol) -> Symbol:
    """Seconds since any sensor that tells where the vehicle is in the level plane was last believed."""
    level = [names(task.plant.states).index(name) for name in ("x", "y")]
    sees = [sensor.measure.function.jac_sparsity(0, 0).get_col() for sensor in task.sensors.values()]
    return ca.mmin(column([ages[at] for at, states in enumerate(sees) if set(states) & set(level)]))
