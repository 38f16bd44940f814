"""The planes in which paths are drawn, and the goal in them."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Ellipse, Rectangle

from auvdock.core.signal import Signal
from auvdock.core.task import Task
from auvdock.report.canvas import INK


def planes(task: Task) -> list[tuple[Signal, Signal]]:
    """The direction of approach against each of the goal's other axes in the same unit, or else against one more.

    A goal with no approach has its earliest observation across the page.
    """
    goal = task.goal
    across, *others = sorted(task.observations, key=lambda at: (at.name != goal.approach, at.name not in goal.spans))
    alike = [signal for signal in others if signal.name in goal.spans and signal.unit == across.unit]
    return [(across, up) for up in alike[:2] or others[:1]]


def draw_goal(axes: Axes, task: Task, across: Signal, up: Signal) -> None:
    (left, right), (bottom, top) = task.goal.spans[across.name], task.goal.spans.get(up.name, (up.low, up.high))
    look: dict[str, Any] = {"edgecolor": INK, "facecolor": (1, 1, 1, 0.6), "linewidth": 1.3, "zorder": 3}
    if task.goal.shape == "ball" and up.name in task.goal.spans:
        axes.add_patch(Ellipse(((left + right) / 2, (bottom + top) / 2), right - left, top - bottom, **look))
    else:
        axes.add_patch(Rectangle((left, bottom), right - left, top - bottom, **look))
    axes.autoscale_view()
