"""What the paper reports, beside what was measured. Its figures have no printed numbers, so its text is the claim."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from auvdock.assess.cost.figures import duration
from auvdock.core.task import Task
from auvdock.workflows.reproduction.docking_paper.trials import LEARNERS, OURS, PAPER, PRINTED, Trial, Trials
from auvdock.workflows.reproduction.findings import Comparison

NAMES = {"pid": "PID", "parametric": "parametric", "dqn": "DQN", "ddpg": "DDPG", "apg": "APG", "cells": "tables"}
_TABLE_5 = {"pid": "0.1 ms", "parametric": "100 s", "dqn": "1 ms", "ddpg": "1 ms"}
_CUT_SHORT = "trained briefly, on 16 vehicles at once"
Chosen = Mapping[str, Trial]


def comparisons(task: Task, trials: Trials, minimum_time: float) -> Iterator[Comparison]:
    yield from _classical(task, trials)
    yield from _learning(trials)
    yield from _histories(trials.typical(PAPER))
    yield from _table_5(trials)
    for kind, trial in trials.typical(OURS).items():
        seeds = trials.seeds(OURS, kind)
        note = f"{trial.recipe.preset} preset, {trial.design_time:.1f} s to design"
        note += f"; {sum(each.soft for each in seeds)} of {len(seeds)} seeds dock softly" if len(seeds) > 1 else ""
        note += f"; {method}" if (method := trial.origin.get("method", kind)) != kind else ""
        yield Comparison(what=f"Our settings: {NAMES[kind]}", theirs="", ours=_outcome(trial), note=note)
    yield Comparison(what="The minimum time of a soft dock", theirs="", ours=f"{minimum_time:.2f} s")


def _classical(task: Task, trials: Trials) -> Iterator[Comparison]:
    printed, paper = trials.typical(PRINTED)["pid"], trials.typical(PAPER)
    yield Comparison(
        what="Table 1: PID as printed",
        theirs="docks",
        ours=_outcome(printed),
        agrees=printed.docked,
        note="with x_d = 10 m, the wanted speed is nearly zero over the last 8 m",
    )
    yield Comparison(
        what="Table 1: PID with x_d = 4 m",
        theirs="docks",
        ours=_outcome(paper["pid"]),
        agrees=paper["pid"].docked,
        note="this is the PID of the rows below",
    )
    fitted = paper["parametric"]
    unsaturated = all(np.abs(fitted.track[command.name]).max() < 0.999 * command.high for command in task.commands)
    yield Comparison(
        what="Table 2: parametric",
        theirs="docks, within the limits",
        ours=f"{_outcome(fitted)}, {'within' if unsaturated else 'at'} the limits",
        agrees=fitted.docked and unsaturated,
        note=f"open-loop; J = {fitted.origin['J']:.2f}",
    )


def _learning(trials: Trials) -> Iterator[Comparison]:
    rewards = {}
    for kind in LEARNERS:
        seeds = trials.seeds(PAPER, kind)
        docked = sum(trial.docked for trial in seeds)
        yield Comparison(
            what=f"Figure 8: {NAMES[kind]}",
            theirs="learns to dock",
            ours=f"{docked} of {len(seeds)} seeds dock after {seeds[0].origin['curve'][-1]['steps']:,} periods",
            agrees=True if docked else None,
            note=_CUT_SHORT,
        )
        curves = [[at["reward"] for at in trial.origin["curve"] if at["reward"] is not None] for trial in seeds]
        rewards[kind] = np.mean([np.mean(curve[len(curve) * 3 // 4 :] or np.nan) for curve in curves])
    yield Comparison(
        what="Figure 8: reward an episode, last quarter",
        theirs="DQN above DDPG",
        ours=", ".join(f"{NAMES[kind]} {reward:,.0f}" for kind, reward in rewards.items()),
        note=_CUT_SHORT,
    )


def _histories(paper: Chosen) -> Iterator[Comparison]:
    docked = {kind: trial for kind, trial in paper.items() if trial.docked}
    absent = " and ".join(NAMES[kind] for kind in paper if kind not in docked)

    def ranking(
        what: str, theirs: str, figure: Callable[[Trial], float], form: str, holds: Callable[[list[str]], bool]
    ) -> Comparison:
        """A claim about the order of the four, which can be judged only if all of them dock."""
        order = sorted(docked, key=lambda kind: figure(docked[kind]))
        return Comparison(
            what=what,
            theirs=theirs,
            ours=", ".join(f"{NAMES[kind]} {figure(docked[kind]):{form}}" for kind in order),
            agrees=None if absent else holds(order),
            note=f"{absent} did not dock" if absent else _CUT_SHORT,
        )

    yield ranking(
        "Figure 9: time to dock, s",
        "DDPG shortest, PID longest",
        lambda trial: trial.time,
        ".1f",
        lambda order: (order[0], order[-1]) == ("ddpg", "pid"),
    )
    yield ranking(
        "Figure 10: speed at contact, m/s",
        "DQN lowest, DDPG high",
        lambda trial: trial.speed,
        ".2f",
        lambda order: (order[0], order[-1]) == ("dqn", "ddpg"),
    )
    yield ranking(
        "Figure 11: travel of the commands",
        "PID and parametric smooth, DDPG chatters",
        lambda trial: trial.travel,
        ".1f",
        lambda order: set(order[:2]) == {"pid", "parametric"} and order[-1] == "ddpg",
    )
    lowest = {kind: trial.track["Q_m"].min() for kind, trial in docked.items()}
    yield Comparison(
        what="Figure 11: lowest torque, N m",
        theirs="all brake astern",
        ours=", ".join(f"{NAMES[kind]} {torque:.0f}" for kind, torque in lowest.items()),
        agrees=bool(max(lowest.values()) < 0),
        note="of those that dock",
    )


def _table_5(trials: Trials) -> Iterator[Comparison]:
    """Times depend on the computer and the tools, so there is nothing to agree with."""
    for kind in LEARNERS:
        seconds = np.mean([trial.design_time for trial in trials.seeds(PAPER, kind)])
        what = f"Table 5: training {NAMES[kind]}"
        yield Comparison(what=what, theirs="100,000 s", ours=f"{seconds:,.1f} s a seed", note=_CUT_SHORT)
    for kind, theirs in _TABLE_5.items():
        trial = trials.seeds(PAPER, kind)[0]
        assert trial.step is not None
        ours, note = f"{duration(trial.step.median)} in C", f"{duration(trial.step.reference)} in Python"
        if kind == "parametric":
            ours, note = f"{trial.design_time:.1f} s to solve, then {ours}", "the paper counts the solve as a step"
        yield Comparison(what=f"Table 5: a step of {NAMES[kind]}", theirs=theirs, ours=ours, note=note)


def _outcome(trial: Trial) -> str:
    if not trial.docked:
        return f"no dock: ends {abs(trial.track['x_r'][-1]):.1f} m {'short' if trial.track['x_r'][-1] > 0 else 'past'}"
    return f"{'soft' if trial.soft else 'hard'} dock in {trial.time:.1f} s at {trial.speed:.2f} m/s"
