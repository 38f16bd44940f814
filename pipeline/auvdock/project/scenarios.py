"""A project file's scenarios and requirements, laid over its problem's own."""

from collections.abc import Mapping
from typing import Any

from auvdock.core.errors import BadInput, require_known, unknown
from auvdock.core.scenario import Scenario
from auvdock.core.tables import difference, merged
from auvdock.core.task import USUAL_SHARE, Task


class ScenarioEntry(Scenario):
    based_on: str | None = None
    polar: dict[str, dict[str, Any]] = {}  # type: ignore[assignment]  # in part, so it is checked once it is merged


def changed_scenarios(
    own: Mapping[str, Scenario], based_on: Mapping[str, str], entries: Mapping[str, ScenarioEntry]
) -> dict[str, Scenario]:
    """Each entry changes the scenario of its name, or adds one. A change reaches the scenarios based on that one."""
    names = list(dict.fromkeys([*own, *entries]))
    for name, entry in entries.items():
        if name not in own and entry.based_on is None:  # so that a misspelt name is not taken for a new one
            raise BadInput(f"{unknown('scenario', name, own)} (a new scenario needs based_on)")
        require_known(f"based_on in scenario {name}:", [entry.based_on or name], names)

    def table(name: str, waiting: tuple[str, ...]) -> dict[str, Any]:
        if name in waiting:
            if name not in own:
                raise BadInput(f"based_on goes in a circle: {' to '.join((*waiting, name))}")
            return own[name].model_dump()
        entry = entries.get(name, ScenarioEntry())
        if entry.based_on not in (None, name) or name not in own:
            start = table(entry.based_on or name, (*waiting, name))
        elif base := based_on.get(name):
            start = merged(table(base, (*waiting, name)), difference(own[name].model_dump(), own[base].model_dump()))
        else:
            start = own[name].model_dump()
        return merged(start, entry.model_dump(exclude_unset=True, exclude={"based_on"}))

    return {name: Scenario.parse(table(name, ())) for name in names}


def trained_on(task: Task, scenarios: dict[str, Scenario], name: str | None, required: Mapping[str, float]) -> Task:
    """The scenario to train on goes last. Unless the project says otherwise, it is the one that decides."""
    hardest = name or task.hardest
    require_known("scenario in train_on:", [hardest], scenarios)
    if not required and hardest != task.hardest:
        required = {hardest: task.required.get(hardest, task.required.get(task.hardest, USUAL_SHARE))}
    milder = {other: scenario for other, scenario in scenarios.items() if other != hardest}
    return task.but(scenarios=milder | {hardest: scenarios[hardest]}, required=required or task.required)


def parameter_extremes(task: Task, scenario: Scenario) -> list[dict[str, float]]:
    """The plant's parameters with each at the weak end of its range, and then with each at the strong end."""
    ends = {}
    for parameter in task.plant.parameters:
        scale, offset = scenario.scale.get(parameter.name, (1,)), scenario.offset.get(parameter.name, (0,))
        values = sorted(parameter.value * factor + added for factor in scale for added in offset)
        ends[parameter.name] = values if parameter.value > 0 else values[::-1]
    return [{name: values[end] for name, values in ends.items()} for end in (0, -1)]
