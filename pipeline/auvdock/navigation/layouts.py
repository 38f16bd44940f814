"""The filter's state, and the names that the C gives to the entries of its vectors."""

from collections.abc import Sequence

from auvdock.core.signal import Signal, names
from auvdock.core.stages import Layout, Port, State
from auvdock.navigation.health import NEWS, PROGRESS, RECORD
from auvdock.navigation.history import History
from auvdock.navigation.plan import Plan
from auvdock.navigation.results import keeps_time
from auvdock.navigation.vectors import triangle


def laid_out_like(vectors: dict[str, str], state: dict[str, State]) -> dict[str, Layout]:
    """Each vector has the entries of the state that it is paired with, if there is such a state."""
    return {name: Layout(rows=state[of].rows, entries=state[of].entries) for name, of in vectors.items() if of in state}


def state_of(plan: Plan, history: History) -> dict[str, State]:
    kept, coupled = plan.labels(plan.kept), plan.labels(plan.coupled)
    pairs = tuple(f"{coupled[row]} {coupled[col]}" for row, col in triangle(len(coupled)))
    vectors = {
        "mean": (None, kept),
        "covariance": (None, pairs),
        "variances": (None, plan.labels(plan.direct)),
        "sensitivity": (plan.labels(plan.considered), tuple(kept[at] for at in plan.sensitive)),
        "history": (history.ages, history.entries),
        "health": (tuple(plan.order), RECORD),
        "previous": (None, tuple(names(plan.task.readings))),
        "progress": (None, PROGRESS),
        "running": (None, ("since last period",)),
        "clock": (None, ("periods",) * keeps_time(plan)),
    }
    return {
        name: State(rows=rows or (), entries=entries, next=f"next_{name}")
        for name, (rows, entries) in vectors.items()
        if entries and rows != ()
    }


def ports(signals: Sequence[Signal]) -> dict[str, State]:
    doubts = [Signal(name=at.name, unit=at.unit, low=0, meaning=at.meaning) for at in signals]
    both = (
        Port(name="estimate", meaning="the navigation filter's estimate", signals=tuple(signals)),
        Port(name="uncertainty", meaning="one standard deviation of the estimate's error", signals=tuple(doubts)),
    )
    return {f"latest_{at.name}": State(entries=tuple(names(signals)), next=at.name, port=at) for at in both}


def layouts_of(plan: Plan, history: History, state: dict[str, State]) -> dict[str, Layout]:
    """So that the C names the entries of the vectors between the stages too."""
    like = dict.fromkeys(("predicted", "so_far", "corrected"), "mean")
    layouts = laid_out_like(like | {"predicted_covariance": "covariance", "so_far_sensitivity": "sensitivity"}, state)
    layouts["news"] = Layout(rows=tuple(plan.order), entries=NEWS)
    layouts |= {"offers": Layout(entries=tuple(plan.order)), "ages": Layout(entries=tuple(plan.task.sensors))}
    return layouts | ({"trend": Layout(entries=history.trend_labels)} if history.trend_labels else {})
