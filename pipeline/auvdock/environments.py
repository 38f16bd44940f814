"""The problems as Gymnasium environments. Importing this module registers `auvdock/<problem>-v0` for each."""

import math
from typing import Any

import casadi as ca
import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from auvdock.core.errors import BadInput
from auvdock.core.formula import Formula
from auvdock.core.problem import Problem
from auvdock.core.record import Array
from auvdock.core.signal import ranges
from auvdock.core.task import Task
from auvdock.design.learning.curriculum import Curriculum
from auvdock.design.learning.environment import Environment, VectorEnvironment
from auvdock.design.learning.features import every_combination, features_for, from_unit
from auvdock.problems import for_each_problem
from auvdock.project import load_project
from auvdock.simulation.outcomes import FLYING, SOFT, outcome_names
from auvdock.supervision.mission import law_problem


def discrete_commands(task: Task) -> Array:
    """The command of each discrete action: every mix of each actuator's lowest, middle and highest value."""
    return every_combination([(c.low, (c.low + c.high) / 2, c.high) for c in task.commands])


class DockingVectorEnv(VectorEnv[Array, Array, Array]):
    """Runs of any project, stepped together in compiled C. One that ends starts anew as `autoreset_mode` says.

    Observations and actions are physical, as in the C. With `discrete`, an action is a row of `discrete_commands`.
    With `shaped`, it is exactly what our own learners train on: their features, actions from -1 to 1 and, unless
    a `scenario` is named, their mixture of starts.
    """

    metadata: dict[str, Any] = {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        project: str | Problem | Task = "auv",
        num_envs: int = 1,
        scenario: str | None = None,
        discrete: bool = False,
        shaped: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: None = None,  # Gymnasium's tools pass it, but nothing is drawn
    ) -> None:
        problem = law_problem(load_project(project).problem)
        self.task = task = problem.task
        self.metadata = {"autoreset_mode": AutoresetMode(autoreset_mode)}
        curriculum, limits = Curriculum.of(problem, scenario), ranges(task.commands)
        if scenario or not shaped:
            curriculum = Curriculum.only(curriculum.target if shaped else task.scenario(scenario or task.hardest))
        self._environment = Environment(
            problem,
            curriculum,
            features_for(problem) if shaped else _as_observed(task),
            lambda action, _: from_unit(action, *limits) if shaped and not discrete else action,
        )
        self._commands = discrete_commands(task) if discrete else None
        self._outcomes = np.array([*outcome_names(task), "flying"])
        self._envs: VectorEnvironment | None = None
        self._ended = np.zeros(num_envs, bool)  # and not yet reset

        seen = np.full(self._environment.model.n_features, np.finfo(np.float32).max)
        self.single_observation_space = _box(*((-seen, seen) if shaped else ranges(task.observations)))
        box = _box(*((-np.ones_like(limits[0]), np.ones_like(limits[0])) if shaped else limits))
        self.single_action_space = box if self._commands is None else spaces.Discrete(len(self._commands))
        self.num_envs = num_envs
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise BadInput(f"reset_mask must be {self.num_envs} booleans, one an environment")
        if self._envs is None or mask.all():
            mixture = self._environment.curriculum.all_runs
            self._envs = VectorEnvironment(self._environment, mixture, self.num_envs, self.np_random)
        else:
            if seed is not None:
                self._envs.forget_spare_starts()
            self._envs.reset(np.flatnonzero(mask), self.np_random)
        self._ended &= ~mask
        return self._envs.features.T.copy(), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        envs, mode, waiting = self._envs, self.metadata["autoreset_mode"], self._ended
        if envs is None or (mode == AutoresetMode.DISABLED and waiting.any()):
            raise ResetNeeded("a run has ended, or none has begun: call reset before step")
        reward, latest = envs.step(self._checked(actions).T, self.np_random)
        reward, outcome = np.where(waiting, 0, reward).astype(float), np.where(waiting, FLYING, latest).astype(int)
        ended, truncated = outcome != FLYING, outcome == self._environment.model.timed_out
        info = _where(ended, outcome=self._outcomes[outcome], is_success=outcome == SOFT) if ended.any() else {}
        if mode == AutoresetMode.SAME_STEP:
            info = _where(ended, final_obs=envs.features.T.copy(), final_info=info) if info else {}
            restarting = ended
        else:
            restarting, self._ended = waiting, ended
        if restarting.any():
            envs.reset(np.flatnonzero(restarting), self.np_random)
        return envs.features.T.copy(), reward, ended & ~truncated, truncated, info

    def _checked(self, actions: Array) -> Array:
        """One row a run."""
        actions, shape = np.atleast_1d(actions), self.action_space.shape or ()
        if actions.size != math.prod(shape) or len(actions) != self.num_envs:
            raise BadInput(f"the actions must have the shape {shape}, not {actions.shape}")
        actions = actions.reshape(shape)
        if self._commands is None:
            if not np.isfinite(actions).all():
                raise BadInput("an action is not finite")
            return actions
        if actions.dtype.kind not in "iu" or actions.min() < 0 or actions.max() >= len(self._commands):
            raise BadInput(f"a discrete action is a whole number from 0 to {len(self._commands) - 1}")
        return np.asarray(self._commands[actions])


class DockingEnv(gymnasium.Env[Array, Any]):
    """One run at a time. It takes the options of `DockingVectorEnv`."""

    def __init__(self, project: str | Problem | Task = "auv", **options: Any) -> None:
        self._vector = DockingVectorEnv(project, 1, **options)
        self.task = self._vector.task
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._vector.np_random = self.np_random
        return self._vector.reset()[0][0], {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        obs, reward, terminated, truncated, info = self._vector.step(np.asarray(action)[None])
        final = {key: info[key][0].item() for key in ("outcome", "is_success")} if info else {}
        return obs[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), final


def _where(mask: Array, **entries: Any) -> dict[str, Any]:
    """A vector environment's info: beside each entry, which runs have it."""
    return entries | {f"_{key}": mask.copy() for key in entries}


def _as_observed(task: Task) -> Formula:
    obs, last = ca.SX.sym("obs", len(task.observations)), ca.SX.sym("last", len(task.commands))
    return Formula.trace({"obs": obs, "last": last, "memory": ca.SX.sym("memory", 0)}, {"features": obs, "next": []})


def _box(low: Array, high: Array) -> spaces.Box:
    return spaces.Box(low.astype(np.float32), high.astype(np.float32))


def _register(name: str) -> None:
    gymnasium.register(
        f"auvdock/{name}-v0",
        entry_point=f"{__name__}:DockingEnv",
        vector_entry_point=f"{__name__}:DockingVectorEnv",
        kwargs={"project": name},
    )


for_each_problem(_register)
