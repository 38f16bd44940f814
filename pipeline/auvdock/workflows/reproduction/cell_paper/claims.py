"""The paper's numbers and claims, each beside what was measured."""

from collections.abc import Iterator, Mapping

import numpy as np

from auvdock.design.cells.solve import solve
from auvdock.design.cells.transitions import Transitions
from auvdock.workflows.reproduction.cell_paper.trials import (
    EXPLORED,
    HILL,
    MOTOR,
    PERIODS,
    PLAIN,
    STAR,
    Recipe,
    Trial,
    Trials,
)
from auvdock.workflows.reproduction.findings import Comparison

PLANTS = {MOTOR: "motor", HILL: "hill"}
_TIMES = (0.2, 0.1, 0.3)
_LANDINGS = {  # Figure 5: for each action, the values of the cells that it leads to, with their probabilities
    PLAIN: [{94: 1.0}] * 3,
    STAR: [{98: 0.1, 100: 0.4, 93: 0.1, 94: 0.4}, {93: 0.01, 94: 0.99}, {93: 0.15, 84: 0.05, 94: 0.45, 85: 0.35}],
}
_TABLE_1 = {PLAIN: (93.8, 93.9, 93.7), STAR: (96.4, 93.89, 89.9)}
_CONTROLLABLE = {  # on the finest and on the coarsest grid
    MOTOR: ("Table 2", {PLAIN: (0.72, 0.05), STAR: (1.0, 0.95)}),
    HILL: ("Table 3", {PLAIN: (0.64, 0.54), STAR: (0.74, 0.64)}),
}
_CLOSE = 0.03  # between two shares that agree


def comparisons(trials: Trials) -> Iterator[Comparison]:
    for method, printed in _TABLE_1.items():
        ours = worked_example(method)
        yield Comparison(
            what=f"Table 1: Q of the three actions, {method.upper()}",
            theirs=", ".join(f"{value:.2f}" for value in printed),
            ours=", ".join(f"{value:.2f}" for value in ours),
            agrees=bool(np.allclose(ours, printed, rtol=0, atol=0.005)),
            note="The paper's own terms for a1 sum to 96.50. The ranking is the same." if method == STAR else "",
        )
    for plant in PLANTS:
        yield from _grids(trials, plant)
    shares = [trials.at_period(period).share for period in PERIODS]
    yield Comparison(
        what="Figure 7: motor controllable at periods of 5, 10, 20 and 30 ms",
        theirs="83% at each",
        ours=_percent(*shares),
        agrees=all(abs(share - 0.83) < _CLOSE for share in shares),
    )
    yield from _real_motor(trials)


def worked_example(method: str) -> list[float]:
    """Table 1 by the real solver. A value of Q is a cost of 100 - Q."""
    return [100 - _cost(time, landings) for time, landings in zip(_TIMES, _LANDINGS[method], strict=True)]


def _cost(time: float, landings: Mapping[int, float]) -> float:
    """Of the first cell in a row whose others end the run at their own cost."""
    count = len(landings)
    transitions = Transitions(
        shape=(count + 1,),
        cost=np.array([time, *(100 - value for value in landings)], np.float32),
        first=np.array([0, *[count] * (count + 1)], np.uint32),
        to=np.arange(1, count + 1, dtype=np.uint32),
        weight=np.array(list(landings.values()), np.float32),
    )
    return float(solve(transitions, failure=100).value[0])


def _grids(trials: Trials, plant: str) -> Iterator[Comparison]:
    (table, printed), ceiling = _CONTROLLABLE[plant], trials.ceilings[plant]
    flown = {method: trials.on_grids(plant, method) for method in printed}
    shares = {method: [trial.share for trial in each] for method, each in flown.items()}
    for method, theirs in printed.items():
        ours = shares[method][0], shares[method][-1]
        agrees = bool(np.allclose(ours, theirs, rtol=0, atol=_CLOSE))
        why = f"Our box's ceiling is {ceiling:.1%}." if method == STAR else "The paper gives no adjoining distance."
        yield Comparison(
            what=f"{table}: {PLANTS[plant]} controllable with {method.upper()}, finest and coarsest grid",
            theirs=", ".join(f"{share:.0%}" for share in theirs),
            ours=_percent(*ours),
            agrees=agrees,
            note="" if agrees else why,
        )
    ranges = [f"{method.upper()} {min(each):.1%} to {max(each):.1%}" for method, each in shares.items()]
    yield Comparison(
        what=f"Figure {4 if plant == MOTOR else 11}: {PLANTS[plant]} controllable over {len(shares[STAR])} grids",
        theirs="constant with CACM-RL*, erratic with CACM-RL",
        ours=f"{'; '.join(ranges)}; ceiling {ceiling:.1%}",
        agrees=min(shares[STAR]) >= ceiling - 0.01 > min(shares[PLAIN]),
        note="CACM-RL controls as much here." if min(shares[PLAIN]) >= ceiling - 0.01 else "",
    )
    pairs = [_mean_times(flown[STAR][at], flown[PLAIN][at]) for at in (0, -1)]
    faster = all(star <= plain for star, plain in pairs)
    yield Comparison(
        what=f"Figure {8 if plant == MOTOR else 12}: {PLANTS[plant]}, mean time to the goal, finest and coarsest grid",
        theirs="CACM-RL* is faster",
        ours="; ".join(f"{star:.2f} s against {plain:.2f} s" for star, plain in pairs),
        agrees=faster,
        note="Over the starts that both control." + " CACM-RL* keeps clear of the limits, at a cost." * (not faster),
    )


def _real_motor(trials: Trials) -> Iterator[Comparison]:
    ceiling = trials.ceilings[MOTOR]
    for seconds in EXPLORED:
        shares, printed = [trial.share for trial in trials.learned(seconds)], seconds == EXPLORED[0]
        yield Comparison(
            what=f"Figure 13: motor controllable after {seconds:.0f} s of learning with no model, 21 x 21 cells",
            theirs="96.8%" if printed else "not tried",
            ours=f"{np.median(shares):.1%} ({min(shares):.1%} to {max(shares):.1%} over {len(shares)} seeds)",
            agrees=bool(np.median(shares) >= ceiling - 0.02) if printed else None,
            note=f"Theirs is a real motor whose parameters are not given. Our ceiling is {ceiling:.1%}." * printed,
        )
    pid, learned = trials.results[Recipe(MOTOR, "pid")], trials.learned(EXPLORED[-1])[0]
    for name, table in (("the learned 21 x 21 table", learned), ("the default table", trials.results[Recipe(MOTOR)])):
        ours, theirs = _mean_times(table, pid)
        yield Comparison(
            what=f"Figure 14: {name} against a tuned PID, mean time to the goal",
            theirs="the table is faster",
            ours=f"{ours:.2f} s against {theirs:.2f} s; {table.share:.1%} against {pid.share:.1%} controllable",
            agrees=ours < theirs,
            note=""
            if ours < theirs
            else "A PID tuned for time saturates, and so switches much as a coarse table does.",
        )


def _mean_times(first: Trial, second: Trial) -> tuple[float, float]:
    both = np.isfinite(first.time + second.time)
    return float(first.time[both].sum() / max(both.sum(), 1)), float(second.time[both].sum() / max(both.sum(), 1))


def _percent(*shares: float) -> str:
    return ", ".join(f"{share:.1%}" for share in shares)
