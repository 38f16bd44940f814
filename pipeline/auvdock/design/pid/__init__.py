"""PID loops, whose structure comes from the problem and whose gains come from a short search."""

from pydantic import Field, FiniteFloat

from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput, require_known
from auvdock.core.formula import Formula
from auvdock.core.problem import Problem
from auvdock.core.record import Record
from auvdock.core.stages import Stage
from auvdock.design.pid.law import lower
from auvdock.design.pid.loops import PidLoops
from auvdock.design.pid.ranges import tunable_gains
from auvdock.design.pid.search import search


class Settings(Record):
    gains: dict[str, FiniteFloat] = {}  # these are kept as given, and the search finds the others
    printed: bool = False  # start from the paper's gains, not from the problem's first guess
    rounds: int = Field(20, ge=0, le=1000)  # of the search; 0 keeps every gain as it is
    candidates: int = Field(48, ge=8, le=1000)  # sets of gains flown in each round
    runs: int = Field(24, ge=4, le=1000)  # of each candidate on the hardest scenario; a third on each of the others


PRESETS = {"quick": {"rounds": 10, "candidates": 32, "runs": 12}, "paper": {"printed": True, "rounds": 0}}


def check(problem: Problem, settings: Settings) -> PidLoops:
    hints = problem.hints_of(PidLoops)
    if not hints:
        raise BadInput(
            f"{problem.task.name} has no PID loops; add a PidLoops hint to its Problem, or use ddpg or cells"
        )
    require_known("gain", settings.gains, hints[0].gains)
    if wrong := [name for name in hints[0].positive if settings.gains.get(name, 1) <= 0]:
        raise BadInput(f"the gain {wrong[0]} must be positive, not {settings.gains[wrong[0]]:g}")
    if settings.printed and hints[0].printed is None:
        raise BadInput(f"no paper prints PID gains for {problem.task.name}; use the default preset")
    return hints[0]


def design(problem: Problem, settings: Settings, seed: int) -> Controller:
    task, hint = problem.task, check(problem, settings)
    gains = {**hint.gains, **(hint.printed if settings.printed and hint.printed else {}), **settings.gains}
    free = [name for name, value in gains.items() if value and name not in settings.gains]
    if free and settings.rounds and hint.effort:
        gains |= search(
            task,
            hint,
            gains,
            free,
            hint.effort * settings.rounds,
            settings.candidates,
            hint.effort * settings.runs,
            seed,
        )
    law = lower(task, hint, list(gains))
    tunable = tunable_gains(hint, gains, law.described)
    stages: dict[str, Stage] = {"loops": Formula.trace(law.inputs, law.outputs, law.terms)}
    return Controller.for_task(task, "pid", stages, law.memory, law.reset, tunable, origin={"gains": gains})
