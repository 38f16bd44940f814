"""A small network, the student, that learns to fly as a trained one does.

Trained directly, a network of a few dozen units settles on a slower way to dock than it is able to fly.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from auvdock.core.controller import Controller
from auvdock.core.problem import Problem
from auvdock.core.stages import Stage
from auvdock.design import Changes
from auvdock.design.learning.environment import VectorEnvironment
from auvdock.design.learning.features import controller_of, features_for
from auvdock.design.learning.optimisers import Soap
from auvdock.design.learning.perceptron import Pass, Perceptron
from auvdock.design.learning.policy_gradient import Apg
from auvdock.design.learning.rollout import Decide
from auvdock.design.learning.settings import LearnerSettings
from auvdock.design.learning.training import Training
from auvdock.simulation.outcomes import FLYING

Slope = Callable[[Tensor, Tensor], Tensor]  # of the loss by the student's outputs, given those and the teacher's

_WIDTHS = (*range(4, 26, 2), 28, 32, 40, 48, 56)
_RUNS, _RATE = 256, 0.01
_MOST_REFINEMENTS, _RATE_SHARE = 1500, 0.125  # more or larger steps of APG lose what was learned from the teacher
_COMPARED_RUNS = 4096


@dataclass(frozen=True)
class Head:
    """What a network's outputs mean."""

    size: int
    stages: dict[str, Stage]  # from `outputs` to the command
    decide: Decide
    slope: Slope


class Distillation:
    """The student flies, and in every period descends towards what the teacher would do there.

    So it also learns to recover from its own mistakes, as in DAgger (Ross, Gordon and Bagnell, 2011).
    """

    name, rounds, saved = "distillation", 1, ("policy",)

    def __init__(self, teacher: Training, slope: Slope, hidden: tuple[int, ...], steps: int, seed: int) -> None:
        network, rng = teacher.selection.best, np.random.default_rng(seed)
        self.environment, self.act = teacher.first.environment, teacher.first.act
        self.policy = Perceptron([network.sizes[0], *hidden, network.sizes[-1]], rng)
        self._teacher, self._slope, self._steps = network, slope, steps

    def train(self, number: int, rng: np.random.Generator) -> tuple[int, None]:
        envs = VectorEnvironment(self.environment, self.environment.curriculum.whole_runs, _RUNS, rng)
        teacher, student, optimiser = Pass(self._teacher, _RUNS), Pass(self.policy, _RUNS), Soap(self.policy)
        for step in range(self._steps):
            outputs = student.forward(envs.features)
            student.backward(self._slope(outputs, teacher.forward(envs.features)))
            optimiser.step(_RATE * (1 - step / self._steps))
            _, outcome = envs.step(self.act(outputs.numpy()), rng)
            envs.reset(np.flatnonzero(outcome != FLYING), rng)
        return self._steps * _RUNS, None


def trained(training: Training, kind: str, head: Head, settings: LearnerSettings, seed: int) -> Controller:
    """Completes `training`. The controller is its student's, if the settings ask for one."""
    training.complete(keep=bool(settings.student))
    if not settings.student:
        return training.controller(kind, head.stages)
    student = student_of(training, head, settings, seed)
    student.complete()
    training.checkpoint.path.unlink(missing_ok=True)

    curve = training.curve()
    curve += [at | {"stage": "student", "steps": curve[-1]["steps"] + at["steps"]} for at in student.curve()]
    soft, teacher_soft = (
        each.selection.score(each.selection.best, _COMPARED_RUNS).soft for each in (student, training)
    )
    compared = {"runs": _COMPARED_RUNS, "soft": soft, "teacher_soft": teacher_soft}
    origin = {"method": f"{training.method(kind)}, distilled", "curve": curve, "distillation": compared}
    return student.controller(kind, head.stages).but(origin=origin)


def student_of(teacher: Training, head: Head, settings: LearnerSettings, seed: int) -> Training:
    """Distillation, and then APG if the teacher had it too."""
    distillation = Distillation(teacher, head.slope, settings.student, settings.imitations, seed)
    gentle = {"refinements": min(settings.refinements, _MOST_REFINEMENTS)}
    settings = settings.model_copy(update=gentle | {"refinement_rate": _RATE_SHARE * settings.refinement_rate})
    apg = Apg(distillation.environment, settings, distillation.policy, head.decide) if settings.refinements else None
    return Training(distillation, apg, settings, seed)


def student_sizes(_: Problem, settings: LearnerSettings, stated: set[str]) -> dict[str, Changes]:
    """Students as deep as the network, and at last the network itself."""
    if stated & {"hidden", "student"}:
        return {}
    students = (tuple(min(width, units) for units in settings.hidden) for width in _WIDTHS)
    return {_named(at): {"student": at} if at != settings.hidden else {} for at in (*students, settings.hidden)}


def untrained(problem: Problem, settings: LearnerSettings, kind: str, head: Head) -> Controller:
    """It costs what the trained one will, since the worst case has every unit firing."""
    features = features_for(problem)
    layers = [len(features.outputs["features"]), *(settings.student or settings.hidden), head.size]
    weights = Perceptron(layers, np.random.default_rng(0)).export()
    return controller_of(problem.task, kind, features, weights, head.stages, {})


def _named(hidden: tuple[int, ...]) -> str:
    return f"{' + '.join(map(str, hidden))} hidden units"
