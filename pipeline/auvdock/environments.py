"""The problems as Gymnasium environments. Importing this module registers `auvdock/<problem>-v0` for each."""

from typing import Any

import casadi as ca
import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from auvdock.core.errors import BadInput
from auvdock.core.formula import Formula
from auvdock.core.problem import Problem
from auvdock.core.record import Array
from auvdock.core.signal import ranges
from auvdock.core.task import Task
from auvdock.design.learning.arena import Arena, Rules
from auvdock.design.learning.features import every_combination, from_unit, tuned_features
from auvdock.design.learning.syllabus import Syllabus
from auvdock.design.learning.world import World
from auvdock.problems import for_each_problem
from auvdock.project import load_project
from auvdock.simulation.outcomes import FLYING, SOFT, outcome_names


def discrete_commands(task: Task) -> Array:
    """The command of each discrete action: every mix of each actuator's lowest, middle and highest value."""
    return every_combination([(c.low, (c.low + c.high) / 2, c.high) for c in task.commands])


class DockingVectorEnv(VectorEnv[Array, Array, Array]):
    """Runs of any project, stepped together in compiled C. One that ends starts anew in the same step.

    Observations and actions are physical, as in the C. With `discrete`, an action is a row of `discrete_commands`.
    With `shaped`, it is exactly what our own learners train on: their features, actions from -1 to 1 and, unless
    a `scenario` is named, their mixture of starts.
    """

    metadata: dict[str, Any] = {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(
        self,
        project: str | Problem | Task = "auv",
        num_envs: int = 1,
        scenario: str | None = None,
        discrete: bool = False,
        shaped: bool = False,
        render_mode: None = None,  # Gymnasium's tools pass it, but nothing is drawn
    ) -> None:
        problem = load_project(project).problem
        self.task = task = problem.task
        syllabus, limits = Syllabus.of(problem, scenario), ranges(task.commands)
        self._mixture = syllabus.drills if shaped and not scenario else [(syllabus.exam, 1.0)]
        world = World(task, tuned_features(task) if shaped else _as_observed(task), [s for s, _ in self._mixture])
        self._rules = Rules(world, lambda action, _: from_unit(action, *limits) if shaped and not discrete else action)
        self._commands = discrete_commands(task) if discrete else None
        self._outcomes = np.array([*outcome_names(task), "flying"])

        seen = np.full(world.n_features, np.finfo(np.float32).max)
        self.single_observation_space = _box(*((-seen, seen) if shaped else ranges(task.observations)))
        box = _box(*((-np.ones_like(limits[0]), np.ones_like(limits[0])) if shaped else limits))
        self.single_action_space = box if self._commands is None else spaces.Discrete(len(self._commands))
        self.num_envs = num_envs
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._arena = Arena(self._rules, self._mixture, self.num_envs, self.np_random)
        return self._arena.features.T.copy(), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        arena = self._arena
        arena.action[:] = np.transpose(actions if self._commands is None else self._commands[actions])
        if not np.isfinite(arena.action).all():
            raise BadInput("an action is not finite")
        arena.step(self.np_random)
        outcome = arena.outcome.astype(int)
        ended, truncated = outcome != FLYING, outcome == self._rules.timed_out
        info: dict[str, Any] = {}
        if ended.any():
            final = {"outcome": self._outcomes[outcome], "is_success": outcome == SOFT}
            final |= {f"_{key}": ended for key in final}
            info = {
                "final_obs": arena.features.T.copy(),
                "_final_obs": ended,
                "final_info": final,
                "_final_info": ended,
            }
            arena.restart(np.flatnonzero(ended), self.np_random)
        return arena.features.T.copy(), arena.reward.astype(float), ended & ~truncated, truncated, info


class DockingEnv(gymnasium.Env[Array, Any]):
    """One run at a time. It takes the options of `DockingVectorEnv`."""

    def __init__(self, project: str | Problem | Task = "auv", **options: Any) -> None:
        self._fleet = DockingVectorEnv(project, 1, **options)
        self.task = self._fleet.task
        self.observation_space = self._fleet.single_observation_space
        self.action_space = self._fleet.single_action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._fleet.np_random = self.np_random
        return self._fleet.reset()[0][0], {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        obs, reward, terminated, truncated, info = self._fleet.step(np.asarray(action)[None])
        final = {key: info["final_info"][key][0].item() for key in ("outcome", "is_success")} if info else {}
        return info.get("final_obs", obs)[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), final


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
