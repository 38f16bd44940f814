"""What a learner trains on, and the settings that DQN and DDPG share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field

from auvdock.core.controller import Controller, Network, Stage
from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol
from auvdock.core.problem import Practice, Problem
from auvdock.core.record import Array, Record
from auvdock.design.learning.arena import Rules
from auvdock.design.learning.features import memory_names, plain_features, tuned_features
from auvdock.design.learning.syllabus import Syllabus
from auvdock.design.learning.world import World
from auvdock.networks.export import perceptron_model

Units = Annotated[int, Field(gt=0, le=1024)]
Steps = Annotated[int, Field(gt=0, le=10**9)]
Refinements = Annotated[int, Field(ge=0, le=10**6)]
Share = Annotated[float, Field(gt=0, le=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class LearnerSettings(Record):
    recipe: Literal["tuned", "published"] = "tuned"  # whose reward, starts and features
    scenario: str | None = None  # to train for; by default the task's hardest
    hidden: tuple[Units, ...] = Field(default=(64, 64), min_length=1, max_length=8)
    steps: Steps  # control periods flown, over all runs
    runs: int = Field(default=128, gt=0, le=65_536)  # flown side by side
    updates: float = Field(default=2, gt=0, le=1000)  # for each period that they all fly
    batch: int = Field(default=256, gt=0, le=65_536)
    capacity: int = Field(default=300_000, gt=0, le=10_000_000)  # of the replay buffer
    discount: Share = 0.99
    lookahead: int = Field(default=8, gt=0, le=64)  # periods of reward in each target
    polyak: Share
    rate: Share
    refinements: Refinements  # steps along the exact gradient afterwards; 0 turns refinement off
    enough: Share  # the share of soft docks at which refinement takes over, even before `steps`
    refinement_rate: Share
    caution: Positive  # in refinement, the cost of a dock right at a soft limit, in fiftieths of the time-out

    def rate_at(self, progress: float) -> float:
        return self.rate * (1 if self.recipe == "published" else 1.01 - progress)


PAPER = {  # what the paper prints for both learners, and our reading of what it leaves open
    "recipe": "published",
    "hidden": (100, 100),
    "steps": 1_500_000,
    "runs": 1,
    "updates": 1,
    "batch": 128,
    "capacity": 1_000_000,
    "lookahead": 1,
    "polyak": 0.001,
    "rate": 1e-3,
    "refinements": 0,
}


@dataclass(frozen=True)
class Course:
    rules: Rules
    syllabus: Syllabus

    @classmethod
    def of(
        cls, problem: Problem, settings: LearnerSettings, command: Callable[[Symbol, Symbol], Symbol], incremental: bool
    ) -> Self:
        """`command` takes an action and the last command to the next. If `incremental`, it uses the last."""
        task, practices = problem.task, problem.hints_of(Practice)
        if settings.recipe == "published":
            if not (published := practices[0].published if practices else None):
                raise BadInput(f"no published training recipe exists for {task.name}; use the default preset")
            world = World(task, plain_features(task, published.ranges, incremental), [published.scenario])
            only = [(published.scenario, 1.0)]
            return cls(Rules(world, command, published.reward), Syllabus(published.scenario, only, only))

        syllabus = Syllabus.of(problem, settings.scenario)
        world = World(task, tuned_features(task), [scenario for scenario, _ in syllabus.drills])
        return cls(Rules(world, command), syllabus)

    @property
    def world(self) -> World:
        return self.rules.world

    def controller(
        self, kind: str, layers: list[tuple[Array, Array]], decision: dict[str, Stage], curve: object
    ) -> Controller:
        """The features, then the network, whose `outputs` the stages of `decision` turn into the command."""
        task, features = self.world.task, self.world.features
        if not (memory := memory_names(task, features)):
            features = features.but(outputs={"features": features.outputs["features"]})
        network = Network(source="features", target="outputs", size=len(layers[-1][1]), data=perceptron_model(layers))
        stages = {"features": features, "network": network, **decision}
        return Controller.for_task(task, kind, stages, memory=memory, origin={"curve": curve})
